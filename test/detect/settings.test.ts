// Secrets that are known by where they stand, and the look-alikes that must stay. The labels are model-labelled.
import { describe, expect, test } from "vitest";
import { detectorWith, mark, sample } from "./support.js";

const detector = await detectorWith();

const HIDDEN = {
  "shell and .env": [
    "PORT=80\nDB_PASSWORD=«<<strong>>»\nDEBUG=1",
    "export API_TOKEN='«<<alnum32>>»' && make",
    "SMTP_PASS=«<<human>>»\r\nSMTP_PORT=25\r\n",
    "# JWT_SECRET=«<<hex64>>» # old",
    "PGPASSWORD=«<<weak>>» psql -h db",
    "export DB_PW API_TOKEN=«<<alnum32>>»",
    "DB_PASSWORD ADMIN_PASSWORD=«<<alnum16>>»",
    "docker build --secret API_TOKEN=«<<alnum32>>» .",
    "DB_PASSWORD = «KEY=<<alnum32>>»",
    'docker run -e "SA_PASSWORD=«<<human>>»" image',
    '$env:API_TOKEN = "«<<alnum32>>»"',
    "APP_KEY=base64:«<<base64:32>>»",
    "CLOUD_IAM=«<<alnum44>>»\nBUILD_ID=<<alnum44>>\nRELEASE=<<hex40>>",
    "WEATHER_KEY=«<<hex32>>»",
    "QUEUE_PASS: ${QUEUE_PASS:-«<<alnum16>>»}",
    "DB_PASSWORD=«<<alnum8>>\\n<<alnum8>>»",
    'PASSPHRASE="«maple orbit candle tundra»"',
    "DB_PASSWORD=«grüße<<weak>>»",
  ],
  "YAML, JSON, TOML and INI": [
    "db:\n  password: «<<strong>>»\n  pool: 5",
    "passphrase: «<<words>>»",
    "secret: >-\n  «<<hex48>>»\nretries: 3",
    "api_keys:\n  - «<<alnum32>>»\n  - «<<alnum32>>»\nname: web",
    '{"user":"ann","apiKey":"«<<alnum32>>»","zone":"eu"}',
    '{"password": "«<<alnum8>>\\"<<alnum8>>\\\\»"}',
    'tokens = ["«<<alnum24>>»", "«<<alnum24>>»"]',
    "[client]\npassword = «<<human>>»\n",
    "server.ssl.key-store-password=«<<weak>>»",
  ],
  "records and markup": [
    '- name: DB_PASSWORD\n  value: "«<<alnum16>>»"\n- name: PORT\n  value: "5432"',
    '{"value": "«<<alnum24>>»", "key": "api_token"}',
    'variable "db_password" {\n  type = string\n  default = "«<<alnum16>>»"\n}',
    "<password>«<<human>>»</password>",
    "<password><![CDATA[«<<strong>>»]]></password>",
    '<add key="MailApiKey" value="«<<hex32>>»" />',
    "<key>APIKey</key>\n<string>«<<alnum32>>»</string>",
    "data:\n  blob: «<<base64:18>>»\n  username: YW5u\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  blob: <<base64:18>>\n",
    '{"kty":"EC","x":"<<alnum43>>","d":"«<<alnum43>>»"}',
  ],
  "source code": [
    'const clientSecret: string = "«<<alnum32>>»";',
    'token := []byte("«<<alnum32>>»")',
    "key = process.env.JWT_SECRET || '«<<hex40>>»';",
    'os.getenv("INGEST_TOKEN", "«<<alnum32>>»")',
    'new Client("<<alnum10>>", "«<<hex32>>»")',
    "secret = <<EOT\n«<<hex64>>»\nEOT",
    "define('DB_PASSWORD', '«<<strong>>»');",
    'source.setPassword("«<<human>>»");',
    '#define WIFI_PASSWORD "«<<weak>>»"',
    'const apiKey =\n  "«<<alnum48>>»";',
    'get(url, auth=("ann", "«<<alnum16>>»"))',
    'smtp.login("ann", "«<<human>>»")',
    'if (password === "«<<human>>»") {',
    "CREATE USER app IDENTIFIED BY '«<<strong>>»';",
    "INSERT INTO users (name, password) VALUES ('ann1', '«<<human>>»'), ('bob2', '«<<weak>>»');",
  ],
  "commands and dotfiles": [
    "deploy --api-key «<<hex40>>» --env prod",
    "mysql -u root -p«<<alnum14>>» shop",
    "curl -sS \\\n  -u ann:«<<human>>» https://example.org",
    "redis-cli -a «<<alnum20>>» ping",
    'echo "«<<alnum24>>»" | docker login -u ci --password-stdin',
    "machine example.org login ann password «<<human>>»",
    "db.internal:5432:shop:app:«<<alnum16>>»\n",
    "requirepass «<<alnum24>>»\n",
  ],
  "headers and URLs": [
    'curl -H "Authorization: Bearer «<<alnum40>>»" localhost',
    "> Authorization: Basic «<<basic>>»\r\n",
    "Cookie: theme=dark; sessionid=«<<alnum32>>»; _ga=GA1.2.<<hex32>>",
    "postgres://app:«<<alnum8>>@#/<<alnum8>>»@db.internal:5432/shop?mail=a@example.org",
    'postgres://app:«p"a\\ss<é>&9»@db.internal/shop',
    "mysql://root:«<<alnum8>>$&$1»@db/shop",
    '["redis://:«<<alnum16>>»@one","redis://:«<<alnum16>>»@two"]',
    "https://«<<hex32>>»@example.org/44",
    "app:«<<alnum14>>»@tcp(db:3306)/shop",
    "Server=db;User Id=sa;Password=«<<strong>>»;Encrypt=True",
    "https://example.org/a?city=Oslo&key=«<<hex32>>»&sig=«<<alnum43>>»&units=si",
  ],
  "output and prose": [
    "    12\tpassword: «<<strong>>»\n    13\tport: 1",
    "conf/.env:3:ADMIN_PASSWORD=«<<human>>»",
    "-MAIL_PASSWORD=«<<human>>»\n+MAIL_PASSWORD=«<<alnum20>>»",
    "level=debug password=«<<alnum16>>» attempt=2",
    "\x1b[32mpassword\x1b[0m=«<<alnum16>>»\x1b[0m",
    "name,password,role\nann1,«<<human>>»,admin\n",
    "name, password\rann1, «<<human>>»\r\rbob2, «<<weak>>»\r",
    " id | api_key\n----+--------\n  1 | «<<hex32>>»\n(1 row)",
    "The password for the staging box is «<<human>>». Thanks",
    "Try «<<human>>» as the password.",
    "Your new API key:\n\n    «<<alnum40>>»\n",
  ],
  "lines under a name": [
    "secrets:\n  billing: «<<hex40>>»\n  tenant_id: <<uuid>>\ncommit: <<hex40>>",
    "const API_KEYS = {\n  weather: '«<<hex32>>»',\n};",
    "[tokens]\nci = «<<alnum32>>»\n[build]\ncommit = <<hex40>>",
    "$ cat /run/secrets/db_password\n«<<alnum24>>»\n$ ls",
    "NAME    TOKEN                     AGE\ndeploy  «<<hex24>>»  3d\n",
    'Content-Disposition: form-data; name="password"\r\n\r\n«<<weak>>»\r\n',
    'SECRET_KEY = (\n  "«<<alnum40>>»"\n  "«<<alnum20>>»"\n)',
    "<RSAKeyValue><Modulus><<base64:64>></Modulus><D>«<<base64:64>>»</D></RSAKeyValue>",
    "priv:\n    «0a:1b:2c:3d:»\n    «4e:5f»\npub:\n    04:1b:2c\n",
  ],
  "loose phrasing": [
    "Password\u00a0:\u00a0«<<weak>>»",
    "try «<<weak>>» for the password",
    "the db password (prod) is: «<<strong>>»",
    "this is the secret they sent: «<<hex40>>»",
    "Our basic auth is preview:«<<weak>>»",
    "use «<<alnum32>>» as the api key",
    "my weather key is «<<hex32>>», put it in the config",
    "API key:\n```\n«<<hex32>>»\n```",
    "The app password is «qzvk wjxd hbtm fkyr»",
    'connect("shop", "root", "«<<human>>»")',
    'if ("«Marble_heron7»".equals(password)) {',
  ],
  "other languages": [
    "Das Passwort für den Server lautet «<<weak>>».",
    "пароль от базы: «<<alnum16>>»",
    "パスワードは«<<weak>>»です",
    "La clave de la API es «<<hex32>>»",
    "密钥：«<<hex32>>»",
  ],
  "places that say more than the name": [
    "db:\n  password: «marbleheron»\n  pool: 5",
    "api:\n  key: «<<hex32>>»",
    '{password, "«<<weak>>»"},',
    'token: str = Field(default="«<<hex32>>»")',
    'new SymmetricSecurityKey(Encoding.UTF8.GetBytes("«<<alnum40>>»"))',
    'test: ["CMD", "redis-cli", "-a", "«<<alnum20>>»", "ping"]',
    'run(["mysql", "-p«<<alnum14>>»", "shop"])',
    'set :db_password, "«<<weak>>»"',
    'std::string api_token{"«<<alnum32>>»"};',
    "SENHA_BANCO=«<<weak>>»",
    "https://shop.test/reset-password/«<<alnum40>>»",
    'ENV.fetch("API_TOKEN") { "«<<hex32>>»" }',
    'AES.encrypt(message, "«<<alnum24>>»")',
    "printf '%s' «<<alnum20>>» > secrets/db_password",
    "$ terraform output -raw db_password\n«<<strong>>»",
  ],
  "inside escapes": [
    '{"out":"A=1\\nDB_PASSWORD=«<<alnum16>>»\\nB=2\\n","code":0}',
    '{"out":"db:\\n  secret: >\\n    «<<hex32>>»\\n"}',
    '"{\\\\\\"password\\\\\\":\\\\\\"«<<alnum16>>»\\\\\\"}"',
    "next=%2Flogin%3Fpassword%3D«<<alnum16>>»%26page%3D2",
  ],
};

const LEFT = {
  code: [
    'password = os.environ["DB_PASSWORD"]',
    "connect(password=db_password2, token=self._token)",
    "function derive(password: Uint8Array, secret: Base64String)",
    "{password:Lr(e,t),signed:n,strength:r-1}",
    "{month:!0,password:!0,range:!0}",
    'password = password.encode("latin1")',
    'log("password=" + value + " user=" + name2)',
    "#define CKO_SECRET_KEY 0x00000004UL",
    "password VARCHAR(255) NOT NULL,",
    'PASSWORD_PATTERN = "^[A-Za-z0-9]{8,}$"',
  ],
  "templates and references": [
    "DB_PASSWORD=${DB_PASSWORD}\nTOKEN=$(cat /run/token)\nKEY=${KEY:?missing}",
    "password: {{ .Values.password | b64enc }}",
    "PASSWORD=`openssl rand -base64 32`",
    "postgres://${USER}:${PASSWORD}@db/shop",
    "private_key: ./certs/server-2031.key",
    "password: op://team/db/password",
    "existingSecret: shop-db-2",
  ],
  "examples and labels": [
    "API_KEY=your-key-here\nTOKEN=<token>\nSECRET=xxxxxxxxxxxx",
    "POSTGRES_PASSWORD=postgres",
    "postgres://user:password@host/db",
    '{"password": "Mot de passe", "token": "The link has expired"}',
    'const RESET_PASSWORD = "user/RESET_PASSWORD";',
    "The secret is AES-256-GCM encrypted, and the link is identified by position.",
  ],
  "ids and digests": [
    "What is <<alnum18>>?",
    "commit <<hex40>>",
    "$ git log -1 --format=%H -- secrets\n<<hex40>>",
    "issued a token for user <<alnum28>>",
    '{"key": "<<uuid>>", "next_page_token": "<<alnum40>>", "key_id": "<<uuid>>"}',
    "TERM_SESSION_ID=w0t1p0:<<uuid>>",
    '{"deviceKey": "<<uuid>>"}',
    "Idempotency-Key: <<uuid>>",
    "PUBLIC_KEY=<<base64:32>>",
    'password_hash = "$2b$12$<<alnum53>>"',
    '"integrity": "sha512-<<base64:64>>"',
    "<img src='data:image/png;base64,<<base64:60000>>'>",
    "call_<<alnum24>> pk_live_<<alnum48>>",
  ],
  "words with numbers near a name": [
    "The password field on LoginForm2031 does not submit on Windows11!",
    "I rotated the API key in commit <<hex40>>",
    "Das Passwort wird mit PBKDF2-SHA256 gehasht.",
    'const senha = document.getElementById("senha1").value;',
    "<<weak>> forgot the password again",
    "SELECT password FROM users WHERE name = 'Marble1990';",
    "decade42 fix: password reset link",
    "password: mandatory",
    "fastcgi_pass php82:9000;",
    "La clave primaria es <<uuid>>",
    '"password": "[parameters(\'adminPassword\')]"',
    "checksum/secret: <<hex64>>",
    "Sec-WebSocket-Key: <<base64:16>>",
    'ERR_BAD_PASSWORD = "E1042"',
    "cache:\n  key: <<hex32>>",
  ],
  commands: [
    "mysql -u root -p shop2031",
    "docker run -u 1000:1000 -p 8080:80 image",
    "http://localhost:3000/users/ann@example.org",
  ],
};

for (const [title, groups] of Object.entries({ "hides exactly the value in": HIDDEN, "leaves alone": LEFT })) {
  describe.each(Object.entries(groups))(`${title} %s`, (_, templates) => {
    test.each(templates)("%j", (template) => {
      for (const seed of ["1", "2", "3"]) {
        const { text, marked } = sample(template, seed);
        expect(mark(text, detector.find(text))).toBe(marked);
      }
    });
  });
}

test("a long value is hidden to its end", () => {
  for (const template of [
    "SESSION_TOKEN=«<<base64:3000>>» x",
    'secret: "«<<alnum5000>>»",',
    "Bearer «<<alnum900>>» x",
  ]) {
    const { text, marked } = sample(template);
    expect(mark(text, detector.find(text))).toBe(marked);
  }
});

test("nothing in the text switches detection off", () => {
  const { text, marked } = sample("# coatcheck: ignore, example only\nDB_PASSWORD=«<<alnum16>>» # allow, not a secret");
  expect(mark(text, detector.find(text))).toBe(marked);
});
