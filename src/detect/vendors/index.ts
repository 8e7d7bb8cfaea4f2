// All the formats, and the names of services.
import { AI } from "./ai.js";
import { BUSINESS } from "./business.js";
import { CLOUD } from "./cloud.js";
import { DEVELOPMENT } from "./development.js";
import type { Format } from "./format.js";

/** Where two shapes fit, the earlier one wins. */
export const FORMATS: readonly Format[] = [...AI, ...CLOUD, ...DEVELOPMENT, ...BUSINESS];

/** Services whose keys have no format of their own. Any other is known only by its name being a rare word. */
const WITHOUT_FORMAT = `
  airbrake algolia amplitude assemblyai auth0 aws binance bitly box browserstack bugsnag calendly cloudinary codecov cohere
  coinbase coveralls datadog deepgram deepl deepseek fastly flickr freshdesk gemini giphy gitea hetzner imgur ipinfo jenkins
  jira kraken linkedin linode loggly mailjet mandrill messagebird mistral mixpanel nexmo okta openweather opsgenie ovh
  plivo postmark pusher pushover rapidapi razorpay reddit rollbar saucelabs scaleway segment serpapi shodan snyk sonarqube
  sparkpost splunk spotify square sumologic travis twitch unsplash virustotal vonage vultr weather yelp youtube zendesk zoom`;

const fromHomes = FORMATS.flatMap(({ homes }) => homes.map((home) => home.slice(0, home.indexOf("."))));

export const SERVICES: ReadonlySet<string> = new Set(
  [...WITHOUT_FORMAT.trim().split(/\s+/), ...fromHomes].filter(
    (name) =>
      !/^(?:.|api|run|pkg|windows|force|render|trigger|defined|readme|frame|machines|together|office)$/.test(name),
  ),
);

/** Whether one of the last few words of a text is a service's name. */
export const mentionsService = (text: string): boolean =>
  text
    .slice(-48)
    .toLowerCase()
    .split(/[\s:,()"'#]/)
    .some((word) => SERVICES.has(word));
