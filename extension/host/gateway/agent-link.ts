// Puts the agent into a sandbox through its shell, and opens a byte stream to it. One command does both.
import { randomUUID } from 'node:crypto';
import { Duplex } from 'node:stream';
import { SandpiperError } from '../../sandbox/errors';
import { atMost, untilAborted } from '../../sandbox/waiting';
import type { HostProcess } from '../process';
import { notBuilt, PROCESSORS, type ProgramBuild } from '../uploaded-programs';
import type { ControlShell } from './control-shell';
import { errorSummary, firstLine, type Gateway, quote, RUN_FIRST_LINE, stop } from './gateway';

export interface AgentPlace {
  /** The sandbox's own, for the agent and its socket. Absolute, or relative to the home folder. */
  folder: string;
  root: string;
  /** Whether files are made in `folder` first, where watchers do not see them. They inherit nothing of their target's folder then. */
  stages: boolean;
}

const KEPT_CHARACTERS = 4096;
const HANG_UP_MS = 2000;

// Nothing is run from a folder that somebody else could have filled.
const LOCATE = `
case $1 in /*) folder=$1 ;; *) folder=$HOME/$1 ;; esac
is_own() { [ ! -L "$folder" ] && [ -d "$folder" ] && [ -O "$folder" ]; }
is_private() { is_own && case $(stat -c %a "$folder") in *00) ;; *) false ;; esac; }`;

// It says "MARKER:WORD;" at each step, and what it prints in between explains a failure. Nothing is sent after the
// agent's bytes until it is "ready", so it does no harm that `head` reads ahead.
const LINK = `
${LOCATE}
marker=$2 root=$3 stage=$4
say() { printf '%s:%s;' "$marker" "$1"; }
give_up() { printf '%s' "$2"; say "$1"; exit; }
is_whole() { [ -x "$1" ] && found=$(sha256sum <"$1") && [ "\${found%% *}" = "$sum" ]; }
exec 2>&1
say begun
system=$(uname -sm)
choose "$system" || give_up foreign "$system"
if ! is_private; then
  [ -n "$sum" ] || give_up unbuilt
  if is_own; then chmod 700 "$folder" && rm -rf "$folder"; fi
  [ -e "$folder" ] || mkdir -m 700 "$folder" || give_up unwritable
  is_private || give_up exposed
fi
agent=$folder/agent-$sum
if [ -z "$sum" ]; then
  for agent in "$folder"/agent-*; do :; done
  [ -x "$agent" ] || give_up unbuilt
elif ! is_whole "$agent"; then
  rm -f "$folder"/new-* || give_up unwritable
  say "send-$processor"
  new=$folder/new-$$
  head -c "$size" >"$new" && chmod 700 "$new" || { rm -f "$new"; give_up unwritable; }
  [ -x "$new" ] || { rm -f "$new"; give_up noexec; }
  is_whole "$new" || { rm -f "$new"; give_up altered; }
  rm -f "$folder"/agent-* && mv "$new" "$agent" || give_up unwritable
fi
"$agent" link "$folder" "$marker:ready;" "$root" $stage || give_up failed`;

const REMOVE = `
${LOCATE}
for agent in "$folder"/agent-*; do [ -x "$agent" ] && is_private && "$agent" stop "$folder"; done
rm -rf "$folder"`;

function explain(word: string, details: string, { folder }: AgentPlace): string {
  const said = details && ` (${details})`;
  const place = folder.startsWith('/') ? folder : `~/${folder}`;
  const reasons: Record<string, string> = {
    foreign: `The agent runs only on Linux, for x86 and arm64, and this is another system${said}.`,
    unbuilt: notBuilt('agent'),
    unwritable: `The agent could not be written to ${place}${said}.`,
    exposed: `The agent cannot run in ${place}, which is a link, another user's, or on a disk that keeps nothing private.`,
    noexec: `The agent cannot run in ${place}, whose disk allows no programs (noexec).`,
    altered: `The agent's upload could not be verified${said}.`,
  };
  // The sandbox chooses the word, which may be "constructor".
  return (Object.hasOwn(reasons, word) && reasons[word]) || `The agent did not start${said}.`;
}

function defineChoose(agents: readonly ProgramBuild[]): string {
  const cases = Object.entries(PROCESSORS).map(([processor, machines]) => {
    const { sha256 = '', bytes } = agents.find((agent) => agent.processor === processor) ?? {};
    const patterns = machines.split('|').map((machine) => `'Linux ${machine}'`);
    return `${patterns.join('|')}) processor=${processor} sum=${sha256} size=${bytes?.length ?? 0} ;;`;
  });
  return `choose() { case $1 in ${cases.join(' ')} *) false ;; esac; }`;
}

/** Returns a sentence instead if the agent cannot run there. Throws if the sandbox could not be asked. */
export async function openAgentLink(
  gateway: Gateway,
  agents: readonly ProgramBuild[],
  place: AgentPlace,
  signal: AbortSignal,
): Promise<Duplex | string> {
  const marker = randomUUID();
  const program = await gateway.start(RUN_FIRST_LINE);
  let complaint = '';
  program.stderr.setEncoding('utf8').on('data', (text: string) => {
    complaint = (complaint + text).slice(-KEPT_CHARACTERS);
  });
  const words = quote(place.folder, marker, place.root, place.stages ? '--stage' : '');
  program.stdin.write(firstLine(`set -- ${words}`, defineChoose(agents), `eval ${quote(LINK)}`));

  const converse = async () => {
    let unsent = agents;
    for await (const { word, before } of stepsOf(program, marker)) {
      const wanted = unsent.find(({ processor }) => word === `send-${processor}`);
      if (wanted) {
        program.stdin.write(wanted.bytes);
        unsent = [];
      } else if (word !== 'begun') {
        return word === 'ready' ? undefined : explain(word, errorSummary(before), place);
      }
    }
    await atMost(250, program.ended);
    const message = `The link to the sandbox was lost. ${errorSummary(complaint)}`;
    throw new SandpiperError('unavailable', message.trim());
  };
  const obstacle = await untilAborted(converse(), signal).catch((error: unknown) => {
    stop(program);
    throw error;
  });
  if (obstacle === undefined) return streamOver(program);
  await hangUp(program);
  return obstacle;
}

/** By a process's name, which is the start of its file's. */
export function isAgent(name: string): boolean {
  return /^agent-[a-f\d]{9}$/.test(name);
}

/** Ends the agent and its terminals, and removes its folder. Returns a complaint, or nothing. */
export async function removeAgent(controlShell: ControlShell, folder: string): Promise<string | undefined> {
  const { code, text } = await controlShell.run(REMOVE, [folder]);
  return code === 0 ? undefined : text;
}

async function* stepsOf({ stdout }: HostProcess, marker: string) {
  const step = new RegExp(`${marker}:([\\w-]{1,20});`);
  let heard = '';
  for await (const bytes of stdout.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    heard = heard.slice(-KEPT_CHARACTERS) + bytes.toString();
    for (let match; (match = step.exec(heard)); heard = heard.slice(match.index + match[0].length)) {
      yield { word: match[1] ?? '', before: heard.slice(0, match.index) };
    }
  }
}

function streamOver(program: HostProcess): Duplex {
  const stream = new Duplex({
    read: () => program.stdout.resume(),
    write: (bytes: Buffer, _encoding, done) => void program.stdin.write(bytes, done),
    // Each write to the program is a system call, and a message of its own over a network.
    writev: (chunks: { chunk: Buffer }[], done) =>
      void program.stdin.write(Buffer.concat(chunks.map(({ chunk }) => chunk)), done),
    destroy(error, done) {
      void hangUp(program);
      done(error);
    },
  });
  program.stdout.on('data', (bytes: Buffer) => stream.push(bytes) || program.stdout.pause());
  program.stdout.on('end', () => stream.push(null));
  return stream;
}

/** A container's process would never notice that its program here was killed, but it does see the end of its input. */
async function hangUp(program: HostProcess): Promise<void> {
  program.stdin.end();
  program.stdout.resume();
  await atMost(HANG_UP_MS, program.ended);
  stop(program);
}
