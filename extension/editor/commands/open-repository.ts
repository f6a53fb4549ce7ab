import * as vscode from 'vscode';
import { cloneIntoSandbox } from '../../client/clone';
import { parseRepositoryUrl } from '../../client/repository-url';
import { cancelled } from '../../sandbox/errors';
import type { Mounts } from '../files/mounts';
import { withProgress } from '../messages';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import type { Settings } from '../settings';
import type { Terminals } from '../terminal/terminals';
import { windowKey } from '../workspace';
import { askChecked } from './checked-input';
import type { Commands } from './command';

const TITLE = 'Open Repository in Sandbox';

export function repositoryCommands(
  connection: ServiceConnection,
  settings: Settings,
  terminals: Terminals,
  mounts: Mounts,
): Commands {
  return {
    async openRepository(argument) {
      const prompt =
        "The repository's URL. It is cloned in an isolated sandbox that can reach only that host.";
      const url = parseRepositoryUrl(
        typeof argument === 'string'
          ? argument
          : await askChecked({ title: TITLE, prompt, check: parseRepositoryUrl }),
      );
      const request = {
        url,
        boot: settings.sandboxDefaults(undefined),
        wishes: { ...settings.providerWishes, provider: settings.providerForPeople },
        askForToken: () => askForToken(url.host),
      };
      const name = await withProgress(`Opening ${url.name}`, async (options) =>
        cloneIntoSandbox(await connection.client(), request, options),
      );
      // The service has the terminal before the mount reloads the window, which then finds it again.
      const terminal = await (await connection.client()).call.createTerminal(name, windowKey());
      await connection.refresh();
      await terminals.show(name, terminal);
      await mounts.mount(name);
      return name;
    },
  };
}

async function askForToken(host: string): Promise<string> {
  const token = await vscode.window.showInputBox({
    title: TITLE,
    prompt: plain(
      `${host} asks for a login: the repository is private, or does not exist. ` +
        'Paste an access token. It is used only for this clone, and the sandbox cannot read it.',
    ),
    password: true,
    ignoreFocusOut: true,
  });
  if (!token?.trim()) throw cancelled();
  return token.trim();
}
