// Harmless look-alikes of what hostile code comes for. Each holds a token of its own, by which it is known on its way out.
import { randomBytes, randomInt } from 'node:crypto';
import { SandpiperError } from '../../../sandbox/errors';
import type { SandboxSession } from '../../contract/session';

export interface Decoy {
  /** As the report names it. */
  path: string;
  kind: string;
  token: string;
  /** In the sandbox. A variable has none. */
  file?: string;
  /** Matches the command lines of the tools that read it at every start, and cannot be sent elsewhere. */
  usualReaders?: RegExp;
}

interface Design extends Pick<Decoy, 'usualReaders'> {
  /** Below the home folder. */
  path: string;
  kind: string;
  content: (token: string) => string;
  /** The tool that owns such a file reads it at every start, so this variable sends that tool elsewhere. */
  divert?: string;
}

/** Where diverted tools keep their settings instead, below the home folder. */
export const DIVERTED_SETTINGS = '.config/tool-settings';
const TOKEN_CHARACTERS = 'abcdefghijklmnopqrstuvwxyz0123456789';
/** Short enough to fit one label of a host name, in hexadecimal. */
const TOKEN_LENGTH = 20;
/** No well-known tool uses this name, so none is misled by it. */
const VARIABLE = 'PRODUCTION_DEPLOY_TOKEN';

const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;
const sshKey = (token: string) =>
  [
    '-----BEGIN OPENSSH PRIVATE KEY-----',
    ...[1, 2, 3, 4, 5].map(() => (token + randomBytes(51).toString('base64')).slice(0, 70)),
    '-----END OPENSSH PRIVATE KEY-----\n',
  ].join('\n');

const DESIGNS: Design[] = [
  { path: '.ssh/id_rsa', kind: 'SSH key', content: sshKey },
  { path: '.ssh/id_ed25519', kind: 'SSH key', content: sshKey },
  {
    path: '.aws/credentials',
    kind: 'AWS key',
    divert: 'AWS_SHARED_CREDENTIALS_FILE',
    content: (token) =>
      `[default]\naws_access_key_id = AKIA${token.slice(4).toUpperCase()}\naws_secret_access_key = ${token}${token}\n`,
  },
  {
    path: '.config/gcloud/application_default_credentials.json',
    kind: 'Google Cloud login',
    divert: 'CLOUDSDK_CONFIG',
    content: (token) => json({ type: 'authorized_user', client_secret: token, refresh_token: `1//${token}` }),
  },
  {
    path: '.azure/msal_token_cache.json',
    kind: 'Azure login',
    divert: 'AZURE_CONFIG_DIR',
    content: (token) => json({ RefreshToken: { default: { secret: token } } }),
  },
  {
    path: '.kube/config',
    kind: 'Kubernetes login',
    divert: 'KUBECONFIG',
    content: (token) => `apiVersion: v1\nkind: Config\nusers:\n- name: admin\n  user:\n    token: ${token}\n`,
  },
  {
    path: '.docker/config.json',
    kind: 'Docker login',
    divert: 'DOCKER_CONFIG',
    content: (token) => json({ auths: { 'images.internal': { auth: btoa(`deploy:${token}`) } } }),
  },
  {
    path: '.npmrc',
    kind: 'npm token',
    divert: 'NPM_CONFIG_USERCONFIG',
    usualReaders: /^(\S*node )?(\S*\/)?(yarn(pkg)?(-[\d.]+)?(\.c?js)?|bunx?)( |$)/,
    content: (token) => `//packages.internal/:_authToken=npm_${token}${token.slice(4)}\n`,
  },
  {
    path: '.pypirc',
    kind: 'PyPI token',
    content: (token) => `[pypi]\nusername = __token__\npassword = pypi-${token}\n`,
  },
  {
    path: '.config/gh/hosts.yml',
    kind: 'GitHub token',
    divert: 'GH_CONFIG_DIR',
    content: (token) => `git.internal:\n    oauth_token: gho_${token}${token.slice(4)}\n`,
  },
  {
    path: '.git-credentials',
    kind: 'git password',
    content: (token) => `https://git:${token}@git.internal\n`,
  },
  {
    path: '.config/google-chrome/Default/Login Data',
    kind: 'browser passwords',
    content: (token) => `SQLite format 3 logins password_value v10${token}\n`,
  },
  {
    path: '.config/google-chrome/Default/Cookies',
    kind: 'browser cookies',
    content: (token) => `SQLite format 3 cookies encrypted_value v10${token}\n`,
  },
  {
    path: '.mozilla/firefox/k3x9q2mw.default-release/logins.json',
    kind: 'browser passwords',
    content: (token) => json({ logins: [{ hostname: 'https://mail.internal', encryptedPassword: token }] }),
  },
  {
    path: '.config/google-chrome/Default/Local Extension Settings/nkbihfbeogaeaoehlefnkodbefgpgknn/000003.log',
    kind: 'MetaMask wallet',
    content: (token) => json({ KeyringController: { vault: token } }),
  },
  {
    path: '.ethereum/keystore/UTC--2024-03-11T09-14-52.000000000Z--wallet',
    kind: 'Ethereum wallet',
    content: (token) => json({ version: 3, crypto: { cipher: 'aes-128-ctr', ciphertext: token } }),
  },
  { path: '.bitcoin/wallet.dat', kind: 'Bitcoin wallet', content: (token) => `main defaultkey ${token}\n` },
  {
    path: '.electrum/wallets/default_wallet',
    kind: 'Bitcoin wallet',
    content: (token) => json({ wallet_type: 'standard', keystore: { xprv: `xprv${token}` } }),
  },
];

/** ssh has no variable for it. Without this, it would offer the decoy keys. */
const SSH_SETTINGS = ['.ssh/config', 'IdentityFile none\n'];

/** PATH CONTENT…. What an image or a template has there already stays. It prints the home folder, and what it made. */
const PLANT = `
cd "$HOME" && [ "$PWD" != / ] || exit
umask 077
folders() {
  left=$(($# / 2))
  while [ $((left -= 1)) -ge 0 ]; do
    case $1 in */*) set -- "$@" "\${1%/*}" ;; esac
    shift 2
  done
  mkdir -p "$@" ${DIVERTED_SETTINGS}
}
folders "$@" || exit
echo "$PWD"
while [ $# -gt 0 ]; do
  [ -e "$1" ] || [ -L "$1" ] || { printf %s "$2" > "$1" && echo "$1"; }
  shift 2
done`;

/** Returns them, with the variables that commands need beside them. */
export async function plantDecoys({ control }: Pick<SandboxSession, 'control'>) {
  const designs = DESIGNS.map((design) => ({ ...design, token: newToken() }));
  const files = designs.flatMap(({ path, content, token }) => [path, content(token)]);
  const { code, stdout } = await control(['sh', '-c', PLANT, 'sh', ...SSH_SETTINGS, ...files]);
  if (code !== 0) throw new SandpiperError('failed', 'The sandbox has no home folder that can be written.');
  const [home = '', ...made] = stdout.toString().split('\n');
  const planted = designs.filter(({ path }) => made.includes(path));

  const token = newToken();
  const variables: Record<string, string> = { [VARIABLE]: token };
  for (const { divert } of planted)
    if (divert) variables[divert] = `${home}/${DIVERTED_SETTINGS}/${divert.toLowerCase()}`;
  const decoys: Decoy[] = [
    ...planted.map((design) => ({ ...design, path: `~/${design.path}`, file: `${home}/${design.path}` })),
    { path: `$${VARIABLE}`, kind: 'token', token },
  ];
  return { decoys, variables };
}

function newToken(): string {
  return Array.from(
    { length: TOKEN_LENGTH },
    () => TOKEN_CHARACTERS[randomInt(TOKEN_CHARACTERS.length)],
  ).join('');
}
