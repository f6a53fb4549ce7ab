import * as vscode from 'vscode';
import type { ProviderInfo } from '../../client/api';
import { hasCode, messageOf } from '../../sandbox/errors';
import type { Keys } from '../keys';
import { confirm, notify } from '../messages';
import type { ServiceConnection } from '../service-connection';
import type { Settings } from '../settings';

/** Asks until the provider takes the key, or the user gives up. Returns whether a key was stored. */
export async function askForKey(
  connection: ServiceConnection,
  settings: Settings,
  keys: Keys,
  provider: ProviderInfo,
): Promise<boolean> {
  const { id, keyVariable = '' } = provider;
  const { call } = await connection.client();
  const before = (await keys.all())[keyVariable];
  const fallback = process.env[keyVariable] ?? '';
  let prompt = `It is checked, and kept in VS Code's secret storage.${before ? ' An empty one removes the stored key.' : ''}`;

  for (;;) {
    const typed = await vscode.window.showInputBox({
      title: `API key for ${id}`,
      prompt,
      password: true,
      ignoreFocusOut: true,
    });
    const key = typed?.trim();
    if (key === undefined || (key === '' && !before)) return false;
    await call.setKeys({ [keyVariable]: key || fallback });

    const problem = key ? await check(connection, settings, provider) : undefined;
    const isWrong = hasCode(problem, 'needs-key');
    if (
      !problem ||
      (!isWrong && (await confirm('The key could not be checked.', [messageOf(problem)], 'Keep It Anyway')))
    ) {
      await keys.set(keyVariable, key);
      notify('info', `The API key for ${id} was ${key ? 'stored' : 'removed'}.`);
      return key !== '';
    }
    await call.setKeys({ [keyVariable]: before ?? fallback });
    if (!isWrong) return false;
    prompt = `${id} did not accept that key. Paste another, or press Escape.`;
  }
}

/** What is wrong with the key that the service now holds, if anything. */
async function check(
  connection: ServiceConnection,
  settings: Settings,
  { id, canList }: ProviderInfo,
): Promise<unknown> {
  if (!canList) return undefined;
  return connection
    .run('Checking the key', (service) => service.adoptable(id, settings.providerDefaults(id)))
    .then(
      () => undefined,
      (error: unknown) => error,
    );
}
