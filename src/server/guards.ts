// Whoever can use the API can run this user's programs, so other users of the machine and other sites must not.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';
import { MrError } from '../base/errors.ts';

/** Any port will do, since a tunnel may have another than the server's. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

/** The Host check stops a site whose name was pointed at 127.0.0.1, and the Origin check all other sites. */
export const sameOrigin: MiddlewareHandler = (c, next) => {
  for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
  const [host = '', origin] = [c.req.header('host'), c.req.header('origin')];
  if (!LOOPBACK_HOST.test(host)) throw new MrError('MR_FORBIDDEN', 'the Host must be 127.0.0.1 or localhost.');
  if (origin !== undefined && origin !== `http://${host.toLowerCase()}`)
    throw new MrError('MR_FORBIDDEN', 'requests from other sites are refused.');
  return next();
};

export function requireToken(token: string): MiddlewareHandler {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return (c, next) => {
    const given = /^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1] ?? '';
    if (timingSafeEqual(digest(given), digest(token))) return next();
    c.header('www-authenticate', 'Bearer');
    throw new MrError('MR_TOKEN', 'send the token that `mr serve` printed, as "Authorization: Bearer TOKEN".');
  };
}
