import * as vscode from 'vscode';
import { askChecked } from '../commands/checked-input';
import type { Commands } from '../commands/command';
import { pick } from '../commands/pick';
import { flash } from '../messages';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { pickCapable } from './capable';

export function networkCommands(connection: ServiceConnection): Commands {
  return {
    async network(argument) {
      const { name } = await pickCapable(connection, argument, 'network', 'change the network list of');
      const { call } = await connection.client();
      const { allowed, attempts } = await call.network(name);
      const blocked = new Set(
        attempts.filter(({ outcome }) => outcome === 'blocked').map(({ target }) => target),
      );
      const allow = async (host: string) => {
        await call.allowHosts(name, [host]);
        flash(`${name} may reach ${host}`);
      };
      const prompt = 'A host, *.example.com or an address. Add :PORT unless it is 80 or 443.';
      const row = (icon: string, label: string, description: string, run: () => unknown) => ({
        label: plain(label),
        description,
        iconPath: new vscode.ThemeIcon(icon),
        run,
      });
      const rows = [
        row('add', 'Allow a host…', '', () =>
          askChecked({ title: `Allow a host for ${name}`, prompt, check: allow }),
        ),
        ...[...blocked]
          .reverse()
          .filter((host) => !allowed.includes(host))
          .map((host) => row('circle-slash', host, 'was blocked: choose to allow it', () => allow(host))),
        ...allowed.map((host) =>
          row('check', host, 'allowed: choose to take it off the list', async () => {
            await call.revokeHosts(name, [host]);
            flash(`${name} may no longer reach ${host}`);
          }),
        ),
        row('output', 'Show every attempt', 'in the log', () =>
          vscode.commands.executeCommand('sandpiper.showLog', name),
        ),
      ];
      await (await pick(rows, `The network list of ${name}`)).run();
    },
  };
}
