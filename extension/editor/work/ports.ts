import * as vscode from 'vscode';
import { cancelled } from '../../sandbox/errors';
import type { Commands } from '../commands/command';
import { pick } from '../commands/pick';
import { confirm, notify } from '../messages';
import type { ServiceConnection } from '../service-connection';
import { isNode } from '../tree/nodes';
import { belongsToWindow } from '../workspace';
import { pickCapable } from './capable';

/** A program that opens many ports at once is not offered port by port. The tree lists them all. */
const OFFERS_AT_ONCE = 3;

/** Offers each server that starts in one of this window's sandboxes, once. */
export function offerNewPorts(
  connection: ServiceConnection,
  isInternal: (name: string, port: number) => boolean,
): vscode.Disposable {
  const offered = new Set<string>();
  return connection.onDidChangeState(() => {
    for (const { identity, name, ports } of connection.sandboxes.filter(belongsToWindow)) {
      const fresh = ports.filter(
        ({ port, listening, url }) => listening && !url && !offered.has(`${identity}:${port}`),
      );
      for (const { port } of fresh) offered.add(`${identity}:${port}`);
      for (const { port } of fresh.filter(({ port }) => !isInternal(name, port)).slice(0, OFFERS_AT_ONCE)) {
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
    ignoreFocusOut: true,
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
  const target = await browserAddress(vscode.Uri.parse(url));
  // This also tunnels to a remote extension host's loopback.
  if (target) await vscode.env.openExternal(target);
}

/**
 * code-server would serve the page below /proxy/PORT/ of its own address. There `/style.css` is not found, and the
 * page's scripts can act as the editor.
 */
async function browserAddress(uri: vscode.Uri): Promise<vscode.Uri | undefined> {
  if (vscode.env.uiKind !== vscode.UIKind.Web) return uri;
  const external = await vscode.env.asExternalUri(uri);
  if (external.path.replace(/\/$/, '') === uri.path.replace(/\/$/, '')) return uri;
  // Browsers take every name below .localhost for this computer, and the editor does not rewrite it.
  if (/^(localhost|127\.0\.0\.1|\[::1\])(:|$)/.test(external.authority))
    return uri.with({ authority: uri.authority.replace(/^[^:]*/, 'sandpiper.localhost') });
  const details = [
    'The page could then use the editor as you, and paths such as /style.css will not work. Start code-server with --proxy-domain to give each port an address of its own.',
  ];
  return (await confirm("Open it under this editor's own address?", details, 'Open')) && uri;
}
