// The certificate authorities that the user's tools trust beyond the public ones, such as an employer's.
import { X509Certificate } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import tls from 'node:tls';
import { gitSetting, npmSetting, pipSetting, settingsText } from '../../../host/tool-settings';
import type { Environment } from '../../../sandbox/provider';

/** Each names a file that takes the place of a tool's own authorities. */
export const BUNDLE_VARIABLES = [
  ...['SSL_CERT_FILE', 'CURL_CA_BUNDLE', 'REQUESTS_CA_BUNDLE', 'PIP_CERT', 'GIT_SSL_CAINFO'],
  ...['CARGO_HTTP_CAINFO', 'AWS_CA_BUNDLE', 'DENO_CERT'],
];
/** Where an administrator adds them, on Debian, Fedora, SUSE and Arch. */
const ADDED_TO_LINUX = [
  '/usr/local/share/ca-certificates',
  '/etc/pki/ca-trust/source/anchors',
  '/etc/pki/trust/anchors',
  '/etc/ca-certificates/trust-source/anchors',
];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----([A-Za-z\d+/=\s]+)-----END CERTIFICATE-----/g;

/** In PEM. Only certificates are taken from the files, so a key beside them stays here. */
export function ownAuthorities(environment: Environment): string[] {
  const files = new Set([
    ...['NODE_EXTRA_CA_CERTS', ...BUNDLE_VARIABLES].map((name) => environment[name]),
    npmSetting(environment, 'cafile'),
    pipSetting(environment, 'cert'),
    gitSetting(environment, 'http', 'sslCAInfo'),
    ...ADDED_TO_LINUX.filter(existsSync).flatMap(filesIn),
  ]);
  const known = new Set(tls.rootCertificates.flatMap(bodiesIn));
  const bodies = new Set([...[...files].map(settingsText), ...systemStore()].flatMap(bodiesIn));
  return [...bodies].flatMap((body) => {
    try {
      return known.has(body) ? [] : [new X509Certificate(Buffer.from(body, 'base64')).toString()];
    } catch {
      return []; // One damaged certificate would make a tool refuse the whole bundle.
    }
  });
}

/** The base64 of each certificate. */
export function bodiesIn(pem: string): string[] {
  return [...pem.matchAll(CERTIFICATE)].map(([, body = '']) => body.replace(/\s/g, ''));
}

function filesIn(folder: string): string[] {
  try {
    return readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => path.join(folder, name));
  } catch {
    return [];
  }
}

/** The keychain, or Windows' store. Node reads those from 22.15 on, which every supported VS Code has. */
function systemStore(): string[] {
  const { getCACertificates } = tls as { getCACertificates?: (store: 'system') => string[] };
  return process.platform === 'linux' ? [] : (getCACertificates?.('system') ?? []);
}
