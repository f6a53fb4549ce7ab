// The commands for a sandbox's network list and its secrets.
import type { Command } from 'commander';
import type { HostTotal, NetworkStatus } from '../client/api';
import { requireSandbox } from '../client/find-sandbox';
import { describeCounts } from '../client/network-summary';
import type { Invocation } from './invocation';
import { commandAdder } from './subcommand';
import { secretsFrom } from './variables';

export function addNetworkCommands(program: Command, invocation: Invocation): void {
  const { console } = invocation;
  const command = commandAdder(program);

  command('network <name>', 'show the network list and what was tried, or change the list')
    .option('--allow <hosts...>', 'allow hosts, *.domains, addresses or presets such as npm, for good')
    .option('--revoke <hosts...>', 'take them off the list')
    .option('--json', 'print JSON')
    .action(async (name: string, flags: { allow?: string[]; revoke?: string[]; json?: boolean }) => {
      const { call } = await invocation.service();
      if (flags.allow) await call.allowHosts(name, flags.allow);
      if (flags.revoke) await call.revokeHosts(name, flags.revoke);
      const network = await call.network(name);
      if (flags.json) return console.json(network);
      console.print(`Allowed: ${describeList(network).join(', ') || 'nothing'}`);
      if (flags.allow ?? flags.revoke) return;
      if (network.denied?.length) console.print(`Denied until it pauses: ${network.denied.join(', ')}`);
      console.table((network.totals ?? []).map((total) => rowOf(total, network)));
    });

  command('secret <name>', "list a sandbox's secrets, or change them")
    .option(
      '--add <variable@hosts...>',
      'let it use this variable at these hosts, without being able to read it',
    )
    .option('--remove <variables...>', 'take them away')
    .option('--json', 'print JSON')
    .action(async (name: string, flags: { add?: string[]; remove?: string[]; json?: boolean }) => {
      const added = secretsFrom(flags.add, process.env);
      const { call } = await invocation.service();
      if (flags.remove) await call.removeSecrets(name, flags.remove);
      if (added) await call.addSecrets(name, added);
      const sandbox = await requireSandbox(call, name);
      const { secrets = [] } = sandbox;
      if (flags.json) return console.json(secrets);
      if (secrets.length === 0) return console.print('No secrets');
      const missing = 'has no value since the service restarted: add it again';
      console.table(secrets.map((one) => [one.name, one.hosts.join(','), one.hasValue ? '' : missing]));
      if (added && sandbox.terminals.length > 0)
        console.note('Only terminals and commands that start from now on have a new secret.');
    });
}

function describeList({ allowed, entries }: NetworkStatus): string[] {
  return (
    entries?.map(({ entry, source, hosts, secret }) => {
      const notes = [
        ...(hosts.includes(entry) ? [] : [hosts.join(' ')]),
        ...{ list: [], once: ['once'], secret: [`for ${secret}`] }[source],
      ];
      return notes.length > 0 ? `${entry} (${notes.join('; ')})` : entry;
    }) ?? allowed
  );
}

function rowOf({ target, counts, latest }: HostTotal, { allowed }: NetworkStatus): string[] {
  const { allowWith, detail = '', time } = latest;
  const advice = allowWith && (allowed.includes(allowWith) ? 'allowed now' : `needs --allow ${allowWith}`);
  return [target, describeCounts(counts), new Date(time).toISOString(), advice ?? detail];
}
