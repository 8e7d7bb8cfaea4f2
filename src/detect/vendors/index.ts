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
  ably abuseipdb adyen agora ai21 airbrake algolia amplitude anypoint apollo appcenter assemblyai auth0 aws bamboo beamer
  binance bitfinex bitly bitrise bittrex blynk box braze browserstack bugsnag bunny calendly civo clarifai clearbit
  clickhouse cloudinary codacy codeclimate codecov cohere coinbase coveralls crowdin cypress datadog deepgram deepl deepseek
  disqus drone dwolla ebay etsy eventbrite exa fastly finicity finnhub flickr foursquare freshbooks freshdesk gemini giphy
  gitea gitter gocardless gumroad hetzner hunter ibm imagekit imgur influxdb ipinfo ipstack iterable jenkins jfrog jira
  jotform jumpcloud kagi kraken kucoin lark linkedin linode lob loggly logz lokalise looker mailjet mandrill mattermost
  meraki messagebird mistral mixpanel monday nasa nexmo nylas nytimes okta ollama openweather opsgenie optimizely ovh
  pastebin pendo percy pinata pingdom pipedrive plivo podio postmark pusher pushover qdrant rapidapi razorpay reddit rollbar
  saucelabs scaleway segment sendbird serpapi serper shodan smartsheet snyk sonarcloud sonarqube sparkpost splunk spotify
  square squarespace statuspage strava sumo sumologic tableau telnyx todoist tomtom travis travisci twitch unsplash upstash
  uptimerobot urlscan vimeo virustotal vonage vultr weather weaviate webex webflow yelp youtube zendesk zerobounce zoom`;

const fromHomes = FORMATS.flatMap(({ homes }) => homes.map((home) => home.slice(0, home.indexOf("."))));

export const SERVICES: ReadonlySet<string> = new Set(
  [...WITHOUT_FORMAT.trim().split(/\s+/), ...fromHomes].filter(
    (name) =>
      !/^(?:.|api|run|pkg|windows|force|render|trigger|defined|readme|frame|machines|together|office)$/.test(name),
  ),
);

/** Whether one of the last few words before `at` is a service's name. */
export const mentionsService = (text: string, at: number): boolean =>
  text
    .slice(Math.max(0, at - 48), at)
    .toLowerCase()
    .split(/[\s:,()"'#]|\.(?=[a-z_]+\()/)
    .some((word) => SERVICES.has(word));
