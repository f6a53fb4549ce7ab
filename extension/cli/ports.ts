// Ports as they are typed, and their forwarding.
import { InvalidArgumentError, Option } from 'commander';
import type { Invocation } from './invocation';

export interface PortWish {
  port: number;
  /** On this computer. By default it is the same number if that is free, and any other if not. */
  localPort?: number;
}

export function portNumber(text: string): number {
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
