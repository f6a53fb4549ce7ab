import * as vscode from 'vscode';
import { cancelled, SandpiperError } from '../../sandbox/errors';
import { askChecked } from '../commands/checked-input';
import type { Commands } from '../commands/command';
import { pick, pickSandbox } from '../commands/pick';
import { flash, notify } from '../messages';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { isNode } from '../tree/nodes';
import { pickCapable } from './capable';
import type { SecretVault } from './secret-vault';

export function secretCommands(connection: ServiceConnection, vault: SecretVault): Commands {
  const secretIn = (argument: unknown) =>
    isNode(argument) && argument.kind === 'secret' ? argument.secret : undefined;
  return {
    async addSecret(argument) {
      const sandbox = await pickCapable(connection, argument, 'secrets', 'give a secret to');
      const { call } = await connection.client();
      const earlier = secretIn(argument);
      const title = `Add a secret to ${sandbox.name}`;
      const name = await askChecked({
        title,
        prompt: 'The variable that programs read it from, such as API_KEY. They will get a placeholder.',
        value: earlier?.name,
        check(text) {
          if (!/^[A-Za-z_]\w*$/.test(text))
            throw new SandpiperError('usage', 'Use only letters, digits and _.');
        },
      });
      const split = (text: string) => text.split(/[\s,]+/).filter(Boolean);
      const hosts = await askChecked({
        title,
        prompt: `The hosts that get ${name}, such as api.example.com. They will be allowed.`,
        value: earlier?.hosts.join(', '),
        check: (text) => call.checkHosts(split(text)),
      });
      const prompt = `The value of ${name}. It is kept in VS Code's secret storage.`;
      const value = await vscode.window.showInputBox({
        title: plain(title),
        prompt,
        password: true,
        ignoreFocusOut: true,
      });
      if (!value) throw cancelled();

      const [id = ''] = await call.addSecrets(sandbox.name, [{ name, hosts: split(hosts), value }]);
      await vault.store(id, value);
      if (sandbox.secrets?.some((one) => one.name === name)) return flash(`${name} has its new value`);
      notify('info', `Terminals and commands that start from now on in ${sandbox.name} can use ${name}.`, {
        'New Terminal': () => vscode.commands.executeCommand('sandpiper.openTerminal', sandbox.name),
      });
    },

    async removeSecret(argument) {
      const sandbox = await pickSandbox(connection, argument, {
        purpose: 'take a secret from',
        suits: ({ secrets = [] }) => secrets.length > 0,
      });
      const rows = (sandbox.secrets ?? []).map(({ name, hosts }) => ({
        label: name,
        description: hosts.join(', '),
      }));
      const name =
        secretIn(argument)?.name ?? (await pick(rows, `The secret to take from ${sandbox.name}`)).label;
      await (await connection.client()).call.removeSecrets(sandbox.name, [name]);
      flash(`${sandbox.name} no longer has ${name}`);
    },
  };
}
