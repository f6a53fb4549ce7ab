import type { Readable } from 'node:stream';
import type { TerminalLink } from '../client/service-client';
import { SandpiperError } from '../sandbox/errors';
import { EXIT } from './exit-codes';
import type { Invocation } from './invocation';
import { handOver, openUserTerminal, sizeOf } from './user-terminal';
import { type VariableFlags, variablesFrom } from './variables';

export async function shell(invocation: Invocation, name: string, flags: VariableFlags): Promise<number> {
  const variables = variablesFrom(flags, process.env);
  const user = openUserTerminal();
  const { stdin, stdout } = user;
  const client = await invocation.service();
  if (variables) await client.call.setVariables(name, variables);
  await invocation.handOverInput(name);
  const { id } = await client.call.createTerminal(name);
  const terminal = await client.attachTerminal(id, sizeOf(user));

  invocation.interrupted.addEventListener('abort', () => terminal.detach());
  const giveBack = handOver(user, terminal);
  void type(stdin, terminal).catch(() => undefined);
  try {
    for await (const event of terminal.events) {
      if (event.kind === 'exit') return event.code;
      if (event.kind === 'interrupted') throw new SandpiperError('unavailable', event.reason);
      const data = event.kind === 'notice' ? `\r\n${event.text}\r\n` : event.data;
      await new Promise((resolve) => stdout.write(data, resolve));
    }
    return EXIT.interrupted;
  } finally {
    // A destroy ends the terminal with code 0, like a clean exit, whatever was running in it.
    giveBack({ cutOff: true });
    await client.call.closeTerminal(id);
  }
}

async function type(stdin: Readable, terminal: TerminalLink): Promise<void> {
  for await (const data of stdin) await terminal.write(data as Buffer);
  // Piped input has ended. A terminal has no end of input, and Ctrl-D may arrive while a program ignores it.
  await terminal.write(Buffer.from('\nexit\n'));
}
