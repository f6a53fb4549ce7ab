import * as vscode from 'vscode';
import type { HostTotal, NetworkEntry, NetworkStatus } from '../../client/api';
import { describeCounts } from '../../client/network-summary';
import { askChecked } from '../commands/checked-input';
import type { Commands } from '../commands/command';
import { pick } from '../commands/pick';
import { flash } from '../messages';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { pickCapable } from './capable';

const PROMPT =
  'A host, *.example.com or an address, with :PORT unless that is 80 or 443. Or npm, pypi, debian, github, crates, go or maven.';

type Row = vscode.QuickPickItem & { run?: () => unknown };

interface Actions {
  allow: (entry: string) => Promise<void>;
  revoke: (entry: string) => Promise<void>;
  execute: (command: string) => unknown;
}

export function networkCommands(connection: ServiceConnection): Commands {
  return {
    async network(argument) {
      const { name } = await pickCapable(connection, argument, 'network', 'change the network list of');
      const { call } = await connection.client();
      const actions: Actions = {
        allow: (entry) => call.allowHosts(name, [entry]).then(() => flash(`${name} may reach ${entry}`)),
        revoke: (entry) =>
          call.revokeHosts(name, [entry]).then(() => flash(`${name} may no longer reach ${entry}`)),
        execute: (command) => vscode.commands.executeCommand(command, name),
      };
      const add = () =>
        askChecked({ title: `Allow a host for ${name}`, prompt: PROMPT, check: actions.allow });
      const rows = [
        row('add', 'Allow a host…', '', add),
        ...listRows(await call.network(name), actions),
        separator(''),
        row('output', 'Show every attempt', 'in the log', () => actions.execute('sandpiper.showLog')),
      ];
      await (await pick(rows, `The network list of ${name}`)).run?.();
    },
  };
}

/** An older service knows only what is allowed. */
function listRows(status: NetworkStatus, actions: Actions): Row[] {
  const { allowed, denied = [], totals = [] } = status;
  const entries = status.entries ?? allowed.map((entry) => ({ entry, source: 'list', hosts: [entry] }));
  const isRefused = ({ latest: { allowWith } }: HostTotal) =>
    allowWith !== undefined && !allowed.includes(allowWith);
  const section = (title: string, rows: Row[]) => (rows.length > 0 ? [separator(title), ...rows] : []);
  return [
    ...section(
      'Refused',
      totals.filter(isRefused).map((total) => refusedRow(total, denied, actions)),
    ),
    ...section(
      'Allowed',
      entries.map((entry) => allowedRow(entry, actions)),
    ),
    ...section(
      'Connections',
      totals.filter((total) => !isRefused(total)).map((total) => totalRow(total, actions)),
    ),
  ];
}

function refusedRow({ target, counts, latest }: HostTotal, denied: string[], { allow }: Actions): Row {
  const { allowWith = target, outcome } = latest;
  const notes = [
    describeCounts(counts),
    ...(denied.includes(allowWith) ? ['you denied it'] : []),
    ...(outcome === 'refused' ? ['on this computer or its private network'] : []),
    `choose to allow ${allowWith === target ? 'it' : allowWith}`,
  ];
  return row('circle-slash', target, notes.join(' · '), () => allow(allowWith));
}

function allowedRow({ entry, source, hosts, secret }: NetworkEntry, { revoke, execute }: Actions): Row {
  if (secret)
    return row('key', entry, `gets the secret ${secret} · choose to remove that`, () =>
      execute('sandpiper.removeSecret'),
    );
  const notes = [...(source === 'once' ? ['until it pauses'] : []), 'choose to take it off the list'];
  const detail = hosts.includes(entry) ? undefined : plain(hosts.join(', '));
  return { ...row('check', entry, notes.join(' · '), () => revoke(entry)), detail };
}

function totalRow({ target, counts, latest }: HostTotal, { execute }: Actions): Row {
  const problem = latest.allowWith ? undefined : latest.detail;
  const showLog = () => execute('sandpiper.showLog');
  return {
    ...row(problem ? 'warning' : 'arrow-swap', target, describeCounts(counts), showLog),
    detail: problem && plain(problem),
  };
}

function row(icon: string, label: string, description: string, run: () => unknown): Row {
  return { label: plain(label), description: plain(description), iconPath: new vscode.ThemeIcon(icon), run };
}

function separator(label: string): Row {
  return { label, kind: vscode.QuickPickItemKind.Separator };
}
