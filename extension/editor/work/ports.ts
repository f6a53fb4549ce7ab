import * as vscode from 'vscode';
import { cancelled } from '../../sandbox/errors';
import type { Commands } from '../commands/command';
import { pick } from '../commands/pick';
import { notify } from '../messages';
import type { ServiceConnection } from '../service-connection';
import { isNode } from '../tree/nodes';
import { belongsToWindow } from '../workspace';
import { pickCapable } from './capable';

/** A program that opens many ports at once is not offered port by port. The tree lists them all. */
const OFFERS_AT_ONCE = 3;

/** Offers each server that starts in one of this window's sandboxes, once. */
export function offerNewPorts(connection: ServiceConnection): vscode.Disposable {
  const offered = new Set<string>();
  return connection.onDidChangeState(() => {
    for (const { identity, name, ports } of connection.sandboxes.filter(belongsToWindow)) {
      const fresh = ports.filter(
        ({ port, listening, url }) => listening && !url && !offered.has(`${identity}:${port}`),
      );
      for (const { port } of fresh) offered.add(`${identity}:${port}`);
      for (const { port } of fresh.slice(0, OFFERS_AT_ONCE)) {
        notify('info', `A server is listening on port ${port} in ${name}.`, {
          'Open in Browser': () => open(connection, name, port),
        });
      }
    }
  });
}

export function portCommands(connection: ServiceConnection): Commands {
  return {
    async openPort(argument) {
      if (isNode(argument) && argument.kind === 'port')
        return open(connection, argument.sandbox.name, argument.port.port);
      const { name } = await pickCapable(connection, argument, 'ports', 'open a port of');
      const known = (await (await connection.client()).call.ports(name)).map(({ port, url }) => ({
        label: `${port}`,
        description: url,
        port,
      }));
      const other = { label: 'Another port…', port: undefined };
      const { port } = known.length ? await pick([...known, other], `The port of ${name} to open`) : other;
      return open(connection, name, port ?? (await askForPort(name)));
    },

    async closePort(node) {
      if (isNode(node) && node.kind === 'port')
        await (await connection.client()).call.closePort(node.sandbox.name, node.port.port);
    },
  };
}

async function askForPort(name: string): Promise<number> {
  const typed = await vscode.window.showInputBox({
    title: `The port of ${name} to open`,
    validateInput: (text) =>
      /^[1-9]\d*$/.test(text.trim()) && Number(text) <= 65535 ? undefined : 'A port is from 1 to 65535.',
  });
  if (typed === undefined) throw cancelled();
  return Number(typed);
}

async function open(connection: ServiceConnection, name: string, port: number): Promise<void> {
  const { url, audience } = await (await connection.client()).call.forwardPort(name, port);
  notify('info', `Port ${port} of ${name} is at ${url} . ${audience}`, {
    'Copy Address': () => vscode.env.clipboard.writeText(url),
  });
  // This also tunnels to a remote extension host's loopback.
  await vscode.env.openExternal(vscode.Uri.parse(url));
}
