import headless from '@xterm/headless';
import { expect } from 'vitest';

/** A client's view of a terminal, drawn by a real terminal emulator that answers as one. */
export async function viewTerminal(client, id: string, size = { columns: 100, rows: 30 }) {
  const link = await client.attachTerminal(id, size);
  const screen = new headless.Terminal({ cols: size.columns, rows: size.rows, allowProposedApi: true });
  const view = {
    id,
    link,
    events: [],
    answers: [],
    raw: '',
    type: (text: string | Uint8Array) => link.write(Buffer.from(text)),
    text() {
      const { active } = screen.buffer;
      const lines = Array.from({ length: active.length }, (_, row) =>
        active.getLine(row).translateToString(true),
      );
      return lines.join('\n').trimEnd();
    },
    sees: (expected: string | RegExp) => expect.poll(() => view.text()).toMatch(expected),
    hears: (kind: string) => expect.poll(() => view.events.map((event) => event.kind)).toContain(kind),
    ended: undefined,
  };
  screen.onData((answer) => {
    view.answers.push(answer);
    void view.type(answer);
  });
  view.ended = (async () => {
    for await (const event of link.events) {
      if (event.kind !== 'output') view.events.push(event);
      const data = event.kind === 'notice' ? `\r\n${event.text}\r\n` : event.data;
      if (!data) continue;
      view.raw = (view.raw + Buffer.from(data).toString()).slice(-100_000);
      await new Promise((resolve) => screen.write(data, () => resolve(undefined)));
    }
  })().catch((error) => error);
  return view;
}

/** A new terminal whose shell has answered, and shows its prompt again. */
export async function openTerminal(client, name: string, size?) {
  const view = await viewTerminal(client, (await client.call.createTerminal(name, 'test')).id, size);
  await view.type('echo ready-$((6*7))\r');
  await view.sees(/ready-42\n./);
  return view;
}

/**
 * Starts a loop that answers each line with "LINE-COUNT", and has it answer "one-1". Until bash has started the loop,
 * readline has the terminal raw, and a return typed then would reach the loop as a character of the line.
 */
export async function startCounter(view) {
  await view.type('n=0; echo "counting-$n"; while read word; do echo "$word-$((++n))"; done\r');
  await view.sees('counting-0');
  await view.type('one\r');
  await view.sees('one-1');
}
