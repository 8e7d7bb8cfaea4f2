# The gateway, for a team. Mount the configuration at /etc/coatcheck/config.yaml; see docs/deploying.md.
FROM node:24-slim AS build
WORKDIR /app
COPY . .
# Node 24 has SQLite built in, so the optional driver is left out.
RUN npm ci --ignore-scripts --no-audit --no-fund \
  && npm run build \
  && npm prune --omit=dev --omit=optional --ignore-scripts --no-audit --no-fund

FROM node:24-slim
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# The link makes the mounted file the home folder's configuration, which every command reads.
RUN install -d -o node -g node -m 0700 /data \
  && ln -s /etc/coatcheck/config.yaml /data/config.yaml
ENV NODE_ENV=production COATCHECK_HOME=/data
USER node
EXPOSE 8787
# With server.tls, this check must use https.
HEALTHCHECK --interval=10s --timeout=5s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8787/readyz').then((r) => process.exit(r.ok ? 0 : 1), () => process.exit(1))"]
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8787"]
