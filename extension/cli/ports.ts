// Ports as they are typed, and their forwarding.
import { Argument, InvalidArgumentError, Option, type Command } from 'commander';
import type { Invocation } from './invocation';
import { commandAdder } from './subcommand';

export interface PortWish {
  port: number;
  /** On this computer. By default it is the same number if that is free, and any other if not. */
  localPort?: number;
}

function portNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text) || Number(text) > 65535)
    throw new InvalidArgumentError('A port is from 1 to 65535.');
  return Number(text);
}

export function portOption(): Option {
  return new Option(
    '-p, --port <[local:]port>',
    'forward this port to this computer, and print its address',
  ).argParser((text: string, earlier: PortWish[] = []) => {
    const [, local, port = ''] = /^(?:([^:]*):)?(.*)$/s.exec(text) ?? [];
    return [
      ...earlier,
      { port: portNumber(port), localPort: local === undefined ? local : portNumber(local) },
    ];
  });
}

/** Yields a line for each. */
export async function* forwardPorts(invocation: Invocation, name: string, wishes: PortWish[] = []) {
  for (const { port, localPort } of wishes) {
    const { call } = await invocation.service();
    // An older service takes no third argument.
    const { url, audience } = await (localPort
      ? call.forwardPort(name, port, { localPort })
      : call.forwardPort(name, port));
    yield `Port ${port}: ${url}  ${audience}`;
  }
}

export function addPortCommands(program: Command, invocation: Invocation): void {
  const { console } = invocation;
  const command = commandAdder(program);
  const service = async () => (await invocation.service()).call;

  command('ports <name>', 'list the ports that are listened on or forwarded')
    .option('--json', 'print JSON')
    .action(async (name: string, flags: { json?: boolean }) => {
      const ports = await (await service()).ports(name);
      if (flags.json) console.json(ports);
      else if (ports.length === 0) console.print('No ports');
      else
        console.table(
          ports.map(({ port, listening, url = '' }) => [`${port}`, listening ? 'listening' : 'closed', url]),
        );
    });
  command('forward <name>', "print an address for one of the sandbox's ports")
    .addArgument(new Argument('<port>').argParser(portNumber))
    .option('--stop', 'stop forwarding it')
    .action(async (name: string, port: number, flags: { stop?: boolean }) => {
      if (flags.stop) return (await service()).closePort(name, port);
      const { url, audience } = await (await service()).forwardPort(name, port);
      console.print(url);
      console.note(audience);
    });
}
