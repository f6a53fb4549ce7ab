// One small process for each link. Its stream notices a lost link while nothing else runs. And it reports exits
// that envd keeps to itself: envd reaps a process only once every descendant has let go of its output.
import { setTimeout as delay } from 'node:timers/promises';
import type { ProcessEnd } from '../../sandbox/process';
import { startScript } from './control';
import type { EnvdClient, ProcessStream } from './envd-client';

// It ends after five minutes and is started again, so that a lost link leaves nothing for longer. It runs as
// root, since nobody else may read the exit status of a program such as sudo.
const SCRIPT = `
rounds=600
while [ $((rounds -= 1)) -gt 0 ] && sleep 0.5; do grep -hsF ") Z $PPID " /proc/[0-9]*/stat; done`;
const RESTART_MS = 1000;
const MAX_LINE = 2000;

/** Places in /proc/PID/stat, counted from the state. */
const THREADS = 17;
const WAIT_STATUS = 49;

type ExitListener = (pid: number, end: ProcessEnd) => void;

/** Calls `onExit` twice a second for as long as a process has ended and is not reaped. */
export async function startExitMonitor(client: EnvdClient, tag: string, onExit: ExitListener): Promise<void> {
  const start = () => startScript(client, SCRIPT, { tag, asRoot: true, repeatable: true });
  const monitor = async (first: ProcessStream) => {
    for (let stream = first; ; stream = await start()) {
      await reportExits(stream, onExit);
      await delay(RESTART_MS, undefined, { signal: client.closed });
    }
  };
  monitor(await start()).catch((error) => client.lose(error));
}

async function reportExits({ events }: ProcessStream, onExit: ExitListener): Promise<void> {
  let unfinished = '';
  for await (const event of events) {
    if (event.case !== 'data' || event.value.output.case !== 'stdout') continue;
    const lines = (unfinished + Buffer.from(event.value.output.value).toString()).split('\n');
    unfinished = lines.pop()?.slice(0, MAX_LINE) ?? '';
    for (const line of lines) {
      const fields = line.slice(line.lastIndexOf(') ') + 2).split(' ');
      const status = Number(fields[WAIT_STATUS]);
      if (fields[0] !== 'Z' || fields[THREADS] !== '1' || !Number.isInteger(status)) continue;
      const number = status & 0x7f;
      onExit(
        parseInt(line),
        number ? { kind: 'signal', number } : { kind: 'exit', code: (status >> 8) & 0xff },
      );
    }
  }
}
