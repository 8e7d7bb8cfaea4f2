// Finds the files that hold the user's secrets: those that `secrets.files` lists, and those that are usual.
import { existsSync, statSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { printable } from "../config/file.js";
import { absolutePath } from "../config/home.js";
import type { Config } from "../config/schema.js";
import { type Walk, walk } from "./walk.js";

type Secrets = Config["secrets"];

export interface SourceFile {
  path: string;
  /** The user `named` it, or `matched` it with a glob or a folder. Of a `usual` file the user has said nothing. */
  listing: "named" | "matched" | "usual";
}

export interface Discovery {
  files: SourceFile[];
  /** The folders that were searched, and the files that were looked for in vain. A change of one may add a file. */
  searched: string[];
  problems: string[];
}

const ENV_FILE = /^\.env(?:rc)?(?:[._-]|$)|\.env$|^\.dev\.vars$/i;
/** These hold stand-ins, which are written in the docs and the code too. */
const TEMPLATE = /(?:^|[._-])(?:example|sample|template|dist|tpl)(?:[._-]|$)/i;
const PROJECT_DEPTH = 8;

const HOME_FILES = [
  ".npmrc",
  ".netrc",
  "_netrc",
  ".pgpass",
  ".git-credentials",
  ".config/git/credentials",
  ".aws/credentials",
  ".docker/config.json",
  ".kube/config",
  ".pypirc",
  ".my.cnf",
  ".vault-token",
  ".cargo/credentials.toml",
  ".config/gh/hosts.yml",
];
/** The variables by which a user moves one of those. */
const MOVED_FILES = ["NPM_CONFIG_USERCONFIG", "NETRC", "PGPASSFILE", "AWS_SHARED_CREDENTIALS_FILE", "KUBECONFIG"];

export const isEnvFile = (path: string): boolean => ENV_FILE.test(basename(path));

const withSlashes = (path: string): string => path.replaceAll(sep, "/");

/** Such a file has a format of its own, and mostly holds settings. */
export const isCredentialFile = (path: string): boolean =>
  /kubeconfig/i.test(basename(path)) || HOME_FILES.some((name) => withSlashes(path).endsWith(`/${name}`));

const isNoTemplate = (path: string): boolean => !(isEnvFile(path) && TEMPLATE.test(basename(path)));

function walked({ files, folders, problem }: Walk, listing: SourceFile["listing"]): Discovery {
  return { files: files.map((path) => ({ path, listing })), searched: folders, problems: problem ? [problem] : [] };
}

const missing = (path: string): Discovery => ({ files: [], searched: [path], problems: [] });

const single = (path: string, listing: SourceFile["listing"]): Discovery => ({
  files: [{ path, listing }],
  searched: [],
  problems: [],
});

async function matching(pattern: string, isOptional: boolean): Promise<Discovery | undefined> {
  const { default: picomatch } = await import("picomatch");
  const { base, glob, isGlob } = picomatch.scan(withSlashes(pattern));
  if (!isGlob) return undefined;
  const matches = picomatch(glob, { dot: true });
  const depth = glob.includes("**") ? Infinity : glob.split("/").length;
  const isMatch = (path: string): boolean => matches(withSlashes(path).slice(base.length + 1)) && isNoTemplate(path);
  const found = existsSync(base) ? walked(await walk(base, depth, isMatch), "matched") : missing(base);
  if (found.files.length > 0 || isOptional) return found;
  return { ...found, problems: [...found.problems, `${printable(pattern)} in secrets.files matches no file`] };
}

async function listed(entry: Secrets["files"][number], env: NodeJS.ProcessEnv): Promise<Discovery> {
  const { path: written, optional } = typeof entry === "string" ? { path: entry, optional: false } : entry;
  const path = absolutePath(written, ".", env);
  // What exists is meant as it is written, even with a bracket or a star in its name.
  if (!existsSync(path)) return (await matching(path, optional)) ?? (optional ? missing(path) : single(path, "named"));
  return statSync(path).isDirectory()
    ? walked(await walk(path, Infinity, isNoTemplate), "matched")
    : single(path, "named");
}

/** From a folder inside a repository, an agent still reads the files of the folders above, up to its root. */
function foldersAbove(folder: string): string[] {
  const above: string[] = [];
  for (let at = folder; !existsSync(join(at, ".git")); at = dirname(at)) {
    if (dirname(at) === at) return [];
    above.push(dirname(at));
  }
  return above;
}

function inProject(folder: string): Promise<Discovery>[] {
  const isUsual = (path: string): boolean => (isEnvFile(path) || basename(path) === ".npmrc") && isNoTemplate(path);
  const walks = [...foldersAbove(folder).map((above) => walk(above, 1, isUsual)), walk(folder, PROJECT_DEPTH, isUsual)];
  return walks.map(async (found) => walked(await found, "usual"));
}

function inHome(env: NodeJS.ProcessEnv): Discovery[] {
  const paths = [...HOME_FILES.map((name) => join("~", name)), ...MOVED_FILES.flatMap((name) => env[name] || [])];
  return paths
    .map((path) => absolutePath(path, ".", env))
    .map((path) => (existsSync(path) && statSync(path).isFile() ? single(path, "usual") : missing(path)));
}

/** No file is opened. One that is found twice counts as it was listed first. */
export async function discoverFiles(
  { files = [], projects = [], homeFiles = false }: Partial<Pick<Secrets, "files" | "projects" | "homeFiles">>,
  env: NodeJS.ProcessEnv,
): Promise<Discovery> {
  const all = [
    ...(await Promise.all(files.map((entry) => listed(entry, env)))),
    ...(homeFiles ? inHome(env) : []),
    ...(await Promise.all(projects.flatMap((folder) => inProject(absolutePath(folder, ".", env))))),
  ];
  const byPath = new Map<string, SourceFile>();
  for (const file of all.flatMap((it) => it.files)) if (!byPath.has(file.path)) byPath.set(file.path, file);
  return {
    files: [...byPath.values()],
    searched: all.flatMap((it) => it.searched),
    problems: all.flatMap((it) => it.problems),
  };
}
