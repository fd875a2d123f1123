import querystring from 'node:querystring';
import { looseName } from './options.ts';

export const MASK = '***';
// A password may hold "@" and "/", so the match runs to the last "@" of the word. `host:8020/a@b` is a port, not one.
const URL_PASSWORD = /(:\/\/[^\s:/@]{0,256}:)(?!\d+\/)[^\s"]{1,1024}@/g;
const SETTING_PASSWORD = /((?:password|passwd)=)(?:"[^"\s][^"\n]{0,256}"|'[^'\s][^'\n]{0,256}'|[^\s&;"]+)/gi;
const SETTING = /^((?:--[\w-]+=|-D=?)?\w[\w.-]*)=(.+)$/s;
const COMMAND_FLAG = /^--?(mapper|combiner|reducer)$/;
/** Masking anything shorter wherever it occurs would garble logs, and give it away by the gaps. */
const MIN_SECRET_LENGTH = 4;

const secrets = new Set<string>();
const secretParams = new Set<string>();

/** From now on, `maskFlags` hides the value of any flag for a parameter of this name. */
export function keepSecretParam(name: string): void {
  secretParams.add(looseName(name));
}

export function isPasswordName(name: string): boolean {
  return /passw(or)?d$/i.test(name);
}

/** Whether the value of a property or environment variable of this name is not for showing. */
export function isSecretSetting(name: string): boolean {
  return /passw|secret|token(?!i[sz])|credential|(api|access)[._-]?key/i.test(name);
}

/** Goes by the end of the name: the value of `token.separator` would be masked all over the logs. */
export function keepSetting(name: string, value: string): void {
  const isSecret = isPasswordName(name) || /(secret|token|(secret|api|access)[._-]?key)$/i.test(name);
  if (isSecret && !/^(true|false)$/i.test(value)) keepSecret(value);
}

/** A word such as `NAME=value` or `-DNAME=value`, without the value if that is a secret. */
function maskSetting(word: string): string {
  const [, name, value] = SETTING.exec(word) ?? [];
  if (name === undefined || !isSecretSetting(name)) return word;
  keepSetting(name, value!.replace(/^(["'])(.*)\1$/s, '$2'));
  return `${name}=${MASK}`;
}

/** As `maskFlags`, for a command in one string. */
export function maskCommand(line: string): string {
  const word = /(?:"[^"]*"|'[^']*'|\S)+/g;
  const masked = maskFlags(line.match(word) ?? []).values();
  return line.replace(word, () => masked.next().value!);
}

/** A command line without secrets. It goes by the names of flags, since a run may never come to parse their values. */
export function maskFlags(argv: readonly string[]): string[] {
  const isSecret = (flag = ''): boolean => {
    const name = /^--(?:[^=]*\.)?([^.=]+)$/.exec(flag)?.[1];
    return name !== undefined && (isPasswordName(name) || secretParams.has(looseName(name)));
  };
  return argv.map((word, index) => {
    const before = argv[index - 1] ?? '';
    if (isSecret(before)) {
      keepSetting(before, word);
      return MASK;
    }
    const [, flag, value = word] = /^(--[^=]+)=(.*)$/s.exec(word) ?? [];
    keepPasswordsIn(value);
    if (isSecret(flag)) {
      keepSetting(flag!, value);
      return `${flag}=${MASK}`;
    }
    return COMMAND_FLAG.test(flag ?? before) ? redact(word.replace(value, maskCommand)) : redact(maskSetting(word));
  });
}

/** From now on, `redact` masks this text wherever it occurs. */
export function keepSecret(secret: string): void {
  if (secret.length >= MIN_SECRET_LENGTH) secrets.add(secret);
}

/** If the text is a database URL, keeps its password secret, however oddly that is spelled. */
export function keepPasswordsIn(text: string): void {
  const inAuthority = /^\s*(?:jdbc:)?(?:postgres|postgresql|mysql|mariadb):\/\/[^:/]*:(.*)@/is.exec(text)?.[1];
  for (const password of [inAuthority, /[?&]password=([^&]+)/.exec(text)?.[1]]) {
    if (password === undefined) continue;
    keepSecret(password);
    keepSecret(querystring.unescape(password));
  }
}

/** The text without passwords in URLs. Unlike `redact`, this does not depend on which secrets are known so far. */
export function maskUrls(text: string): string {
  return text.replace(URL_PASSWORD, `$1${MASK}@`);
}

/** The text without known secrets, passwords in URLs and `password=` settings. */
export function redact(text: string): string {
  let result = maskUrls(text).replace(SETTING_PASSWORD, `$1${MASK}`);
  for (const secret of secrets) result = result.replaceAll(secret, MASK);
  return result;
}

/** JSON text in which every string is redacted. */
export function redactedJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) => (typeof item === 'string' ? redact(item) : item));
}
