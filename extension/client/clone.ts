// Clones a repository into a new sandbox that has no synced folder, and can reach only the repository's host.
import { hasCode, messageOf } from '../sandbox/errors';
import type { BootRequest } from './api';
import { chooseConfined, type ProviderWishes } from './confined-provider';
import type { RepositoryUrl } from './repository-url';
import { orDiscard, runStep } from './run-step';
import type { ServiceClient, TaskOptions } from './service-client';

const SECRET = 'CLONE_PASSWORD';
/** Given with -c, so it is not kept in the clone. */
const CREDENTIAL_HELPER = `credential.helper=!f() { printf 'username=%s\\npassword=%s\\n' "$CLONE_USER" "$${SECRET}"; }; f`;
const WANTS_LOGIN = /could not read (Username|Password)|Authentication failed/;

export interface CloneRequest {
  url: RepositoryUrl;
  /** What the user's settings say about a new sandbox. */
  boot: BootRequest;
  wishes: ProviderWishes;
  askForToken: () => Promise<string>;
}

/** Returns the sandbox's name. After a failure, no sandbox is left. */
export async function cloneIntoSandbox(
  client: ServiceClient,
  { url, boot, wishes, askForToken }: CloneRequest,
  options: TaskOptions,
): Promise<string> {
  const { call } = client;
  const requirements = { title: 'a clone', tools: ['git'] } as const;
  // The user's usual provider is taken only if it confines the clone.
  const where = await chooseConfined(call, wishes, requirements).catch((error: unknown) => {
    if (!hasCode(error, 'refused', 'usage')) throw error;
    return chooseConfined(call, { ...wishes, provider: undefined }, requirements);
  });
  const request: BootRequest = {
    ...boot,
    namedAfter: url.name,
    provider: where.info.id,
    defaults: where.options,
    allowedHosts: [url.host],
    onlyIsolated: true,
  };
  const sandbox = await client.task(options, (task) => call.boot(request, task));
  const { name } = sandbox;

  async function clone(password: string): Promise<void> {
    if (password) await call.addSecrets(name, [{ name: SECRET, hosts: [url.host], value: password }]);
    const login = password || url.user ? ['-c', CREDENTIAL_HELPER] : [];
    const argv = ['git', ...login, 'clone', '--progress', '--', url.href, '.'];
    const env = { GIT_TERMINAL_PROMPT: '0', LANGUAGE: 'C', CLONE_USER: url.user || 'git' };
    await runStep(client, 'Cloning', { name, argv, env }, options);
    // The repository's own code must not act as the user at that host.
    if (password) await call.removeSecrets(name, [SECRET]);
  }

  await orDiscard(client, sandbox, () =>
    clone(url.password).catch(async (error: unknown) => {
      if (url.password || !WANTS_LOGIN.test(messageOf(error))) throw error;
      await clone(await askForToken());
    }),
  );
  return name;
}
