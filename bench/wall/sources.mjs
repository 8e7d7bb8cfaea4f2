// The packages whose documentation is measured, each with the sites of its vendor. Software that people run on their
// own servers has none. The rules were adjusted after a look at the lines of `tuning`, and never for those of `heldOut`.
const AZURE = "azure.com azure.net windows.net microsoft.com microsoftonline.com azurecr.io azurewebsites.net";

export const tuning = [
  ["deb", "awscli=2.9.19-1", "aws", "amazonaws.com amazon.com"],
  ["deb", "rclone=1.60.1+dfsg-2+b5", "rclone", ""],
  ["deb", "keystone-doc=2:22.0.2-0+deb12u6", "openstack keystone-manage", ""],
  ["deb", "gh=2.23.0+dfsg1-1", "gh", "github.com"],
  ["npm", "@datadog/datadog-ci@5.25.0", "datadog-ci", "datadoghq.com datadoghq.eu"],
  ["npm", "@notionhq/notion-mcp-server@2.5.2", "", "notion.com notion.so"],
  ["npm", "@pact-foundation/pact-cli@18.1.2", "pact-broker pactflow", "pactflow.io"],
  ["npm", "@stripe/mcp@0.3.3", "", "stripe.com"],
  ["npm", "elasticdump@6.125.1", "elasticdump multielasticdump", ""],
  ["npm", "firecrawl-mcp@3.26.0", "", "firecrawl.dev"],
  ["npm", "newman@6.2.2", "newman", "getpostman.com postman.com"],
];

export const heldOut = [
  ["deb", "python3-azure-cli=2.45.0-1", "az", AZURE],
  ["deb", "barbican-doc=1:15.0.1-2", "openstack barbican", ""],
  ["deb", "docker-doc=20.10.24+dfsg1-1+deb12u1", "", "docker.com docker.io"],
  ["deb", "restic=0.14.0-1+b5", "restic", ""],
  ["npm", "@sentry/mcp-server@0.39.0", "", "sentry.io"],
  ["npm", "@upstash/context7-mcp@4.1.1", "", "context7.com"],
  ["npm", "contentful-cli@4.0.0", "contentful", "contentful.com"],
  ["npm", "firebase-tools@15.37.0", "firebase", "googleapis.com google.com"],
  ["npm", "mongodb-mcp-server@3.0.4", "", "mongodb.com mongodb.net"],
  ["npm", "snyk-broker@5.22.14", "broker", "snyk.io"],
  ["npm", "tavily-mcp@0.2.22", "", "tavily.com"],
];
