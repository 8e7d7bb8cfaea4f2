// The public packages that detection is measured on. The model of words is trained on the tuning set, and rules were
// corrected on that and on the review set. If you read the held-out set's errors, replace it or say so in the docs.
// A Debian source package is `name=version`, and an npm package is `name@version`.

const list = (text) => text.trim().split(/\s+/);

export const SETS = {
  tuning: list(`
    python-django=3:3.2.25-0+deb12u3 rails=2:6.1.7.10+dfsg-1~deb12u2 etcd=3.4.23-4 curl=7.88.1-10+deb12u15
    caddy=2.6.2-5 docker-compose=1.29.2-3 gh=2.23.0+dfsg1-1 libmojolicious-perl=9.31+dfsg-1
    mosquitto=2.0.11-1.2+deb12u2 php-laravel-framework=8.83.26+dfsg-2 redmine=5.0.4-5+deb12u1
    roundcube=1.6.5+dfsg-1+deb12u9 ruby-devise=4.8.1-1 shiro=1.3.2-5 keystone=2:22.0.2-0+deb12u3 algoliasearch@4.24.0
    airtable@0.12.2 ably@2.28.0 analytics-node@6.2.0 cloudinary@2.11.0 contentful-management@12.18.0 dotenv@18.0.10
    ioredis@6.1.0 jsonwebtoken@9.0.3 mailgun.js@14.0.1 mysql2@3.26.1 node-mailjet@6.0.11 passport-github2@0.1.12
    pusher@5.3.4 rollbar@3.1.0 twit@2.2.11 twitter-api-v2@1.29.1 firecrawl-mcp@3.26.0 tavily-mcp@0.2.22
    @notionhq/notion-mcp-server@2.5.2 cohere-ai@8.1.0 imapflow@2.10.2 node-vault@0.12.0 ssh2@1.17.0 plaid@47.0.0
    razorpay@2.9.8`),
  review: list(`
    phpmyadmin=4:5.2.1+dfsg-1+deb12u1 tomcat10=10.1.55-1~deb12u1 syncthing=1.19.2~ds1-1
    dovecot=1:2.3.19.1+dfsg1-2.1+deb12u6 cloud-init=22.4.2-1+deb12u4 dokuwiki=0.0.20220731.a-2
    freeradius=3.2.1+dfsg-4+deb12u1 httpcomponents-client=4.5.14-1 libwww-perl=6.68-1 pgbouncer=1.18.0-1+deb12u1
    rabbitmq-server=3.10.8-1.1+deb12u1 symfony=5.4.53+dfsg-0+deb12u1 keepassxc=2.7.4+dfsg.1-2 @sendgrid/mail@8.1.6
    postmark@5.1.0 mixpanel@0.24.0 node-telegram-bot-api@2.1.0 amqplib@2.3.1 mssql@12.7.16 minio@8.0.7 basic-ftp@6.2.3
    ldapts@9.2.0 replicate@1.4.0 assemblyai@4.41.5 @deepgram/sdk@5.13.0 exa-mcp-server@3.4.1 shopify-api-node@3.15.0
    jira-client@8.2.2 node-zendesk@6.0.1 unsplash-js@8.0.1 braintree@3.40.0 imagekit@6.0.0 web-push@3.6.7
    passport-facebook@3.0.0 snoowrap@1.23.0 newsapi@2.4.1 plivo@4.79.0 typesense@3.1.0 meilisearch@0.62.0
    wordpress=6.1.9+dfsg1-0+deb12u1 rclone=1.60.1+dfsg-2 postfix=3.7.11-0+deb12u1 haproxy=2.6.12-1+deb12u3
    jetty9=9.4.57-1.1~deb12u1 mediawiki=1:1.39.17-1+deb12u2 prometheus=2.42.0+ds-5+deb12u1 nginx=1.22.1-9+deb12u9
    openvpn=2.6.14-0+deb12u2 git=1:2.39.5-0+deb12u3 cups=2.4.2-3+deb12u9 mongodb@7.8.0 pg@8.23.1 knex@3.3.0
    nodemailer@10.6.1 passport-local@1.0.0 express-session@1.19.0 @slack/web-api@8.2.0 contentful@11.12.10
    discord-api-types@0.38.57 twilio-video@2.36.0 amplitude-js@8.21.10 posthog-node@5.70.0 bugsnag@2.4.3
    @elastic/transport@9.4.0 soap@1.13.0 request@2.88.2 superagent@10.4.2 ghost-ignition@4.6.3 firebase-functions@7.4.0
    resend@6.38.0 groq-sdk@1.6.0 @pinecone-database/pinecone@9.0.0 bind9=1:9.18.49-1~deb12u1 maven=3.8.7-1
    memcached=1.6.18-1 mutt=2.2.12-0.1~deb12u1 openldap=2.5.13+dfsg-5 php-twig=3.5.1-1+deb12u3
    postgresql-15=15.18-0+deb12u1 redis=5:7.0.15-1~deb12u7 subversion=1.14.2-4+deb12u1 sudo=1.9.13p3-1+deb12u4
    wget=1.21.3-1+deb12u1 nano@11.0.7 couchbase@4.7.1 cassandra-driver@4.10.0 kafkajs@2.2.4 mqtt@5.16.1
    openid-client@6.9.1 passport-saml@3.2.4 sequelize@6.37.8 parse@8.6.0 pubnub@12.0.3 square@46.0.0 chargebee@3.33.0
    recurly@4.81.0 mailchimp-api-v3@1.15.0 dropbox@10.47.0 contentstack@3.27.1 node-fetch@3.3.2 got@16.1.0 grant@5.4.24
    @octokit/auth-app@8.3.1 telegraf@4.16.3 webdav@5.11.0 chrony=4.3-2+deb12u3 cyrus-sasl2=2.1.28+dfsg-10 isync=1.4.4-5
    libnet-ldap-perl=1:0.6800+dfsg-1 libssh2=1.10.0-3 nagios4=4.4.6-4+deb12u1 net-snmp=5.9.3+dfsg-2+deb12u1
    pam=1.5.2-6+deb12u2 ppp=2.4.9-1+1.1 rsync=3.2.7-1+deb12u6 rsyslog=8.2302.0-1+deb12u1 stunnel4=3:5.68-2+deb12u1
    tor=0.4.9.11-0+deb12u1 wpa=2:2.10-12+deb12u3 nats@2.29.3 oauth@0.10.2 simple-oauth2@5.1.0 jose@6.2.19
    mongoose@9.12.1 typeorm@1.1.4 tedious@20.3.9 ldapjs@3.0.7 socket.io-client@4.8.4 faunadb@4.8.2 influx@5.12.0
    klaviyo-api@23.0.0 mailersend@3.4.0 intercom-client@7.0.3 asana@3.2.0 trello@0.11.0 contentful-cli@4.0.0 pm2@7.0.4
    verdaccio@6.10.4 supertest@7.3.2`),
  "held-out": list(`
    golang-github-xenolf-lego=4.9.1-1 restic=0.14.0-1 r-cran-httr=1.4.5+dfsg-1 weechat=3.8-1 exim4=4.96-15+deb12u10
    proftpd-dfsg=1.3.8+dfsg-4+deb12u5 ruby3.1=3.1.2-7+deb12u1 lighttpd=1.4.69-1 php8.2=8.2.32-1~deb12u1
    @clerk/localizations@4.18.0 @mistralai/mistralai@2.7.0 @mollie/api-client@4.6.0 @node-red/editor-client@5.0.7
    @okta/okta-auth-js@8.0.1 @strapi/plugin-users-permissions@5.54.0 @supabase/auth-js@2.119.0 ali-oss@6.23.0
    auth0@7.1.0 better-auth@1.7.29 box-node-sdk@10.12.0 mercadopago@3.6.1 messagebird@4.0.1 neo4j-driver@6.3.0
    node-appwrite@27.1.0 pocketbase@0.28.1 stripe@23.2.0 weaviate-client@3.14.0 generator-jhipster@9.4.0
    react-native-auth0@5.11.1 node-gyp@13.1.0 @react-native-firebase/auth@26.4.0 react-native-app-auth@8.4.1
    next-auth@4.24.15 @directus/sdk@26.0.0 @vonage/server-sdk@3.30.1`),
};

/** Another scanner, for the examples that it publishes with its rules. It is in Debian 13; the rest are in Debian 12. */
export const SCANNER = "gitleaks=8.16.0-1";
