// The service has no terminal, so ssh puts its questions to a small program, which passes them on over a socket.
import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import path from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { writeFile } from 'atomically';
import type { Answers } from './answers';

// The kind "none" is a notice, such as to touch a security key. An answer ends in a line break.
const PROGRAM = `#!/bin/sh
[ "$SSH_ASKPASS_PROMPT" = none ] && exit
ELECTRON_RUN_AS_NODE=1 NODE_OPTIONS= exec "$SANDPIPER_ASKPASS_NODE" -e '
process.exitCode = 1;
const socket = require("net").connect(process.env.SANDPIPER_ASKPASS_SOCKET).end(process.argv[1]);
socket.on("data", () => (process.exitCode = 0)).pipe(process.stdout);
' "$PPID:$SSH_ASKPASS_PROMPT:$1"
`;

export interface Askpass {
  /** To be set for ssh. */
  env: Record<string, string>;
  /** Whether a question went unanswered. */
  declined(): boolean;
  close(): void;
}

/** `socket` must be in a private folder. The program goes in `folder`, since /tmp may forbid running it. */
export async function startAskpass(folder: string, socket: string, answers: Answers): Promise<Askpass> {
  const program = path.join(folder, 'askpass');
  await writeFile(program, PROGRAM, { mode: 0o700, fsync: false });

  // Whoever declines one question is spared the next ones of that login.
  const declined = new Set<string>();
  async function serve(connection: Socket): Promise<void> {
    const request = await readText(connection.iterator({ destroyOnReturn: false }));
    const [asker = '', kind = '', ...rest] = request.split(':');
    const gone = () => declined.has(asker) || !server.listening;
    const answer = await answers.to({ asker, kind, text: rest.join(':') }, gone);
    if (answer === undefined) declined.add(asker);
    connection.end(answer === undefined ? '' : `${answer}\n`);
  }
  const server = createServer({ allowHalfOpen: true }, (connection) => {
    connection.on('error', () => undefined);
    serve(connection).catch(() => connection.destroy());
  });
  await once(server.listen(socket), 'listening');

  return {
    env: {
      SSH_ASKPASS: program,
      SSH_ASKPASS_REQUIRE: 'force',
      SANDPIPER_ASKPASS_NODE: process.execPath,
      SANDPIPER_ASKPASS_SOCKET: socket,
    },
    declined: () => declined.size > 0,
    close: () => void server.close(),
  };
}
