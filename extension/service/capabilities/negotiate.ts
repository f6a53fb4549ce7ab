import { base64Carrier } from '../../files/shell/base64-carrier';
import { createScriptFiles } from '../../files/shell/script-files';
import { createShellFiles } from '../../files/shell/shell-files';
import type { Capabilities, Capability, Transport } from '../../sandbox/capabilities';
import { SandpiperError } from '../../sandbox/errors';
import type { Files } from '../../sandbox/files';
import type { SandboxProcess, SpawnRequest } from '../../sandbox/process';
import type { Sandbox } from '../../sandbox/provider';
import { withDeadline } from '../../sandbox/waiting';
import { Control, type ControlResult } from './control';
import { exclusiveFiles } from './exclusive-files';
import { oneShotExchange } from './one-shot';
import { Probe } from './probe';
import { Relay } from './relay';
import { type Objections, snapshotOf } from './snapshot';

/** A slow emulator on a busy computer must not lose what it can do. */
const PROBE_STEP_MS = 20_000;
/** How long closing waits for the files of relayed programs to be removed. */
const CLEAN_UP_MS = 2000;
const FORCED = 'The base64 transport was asked for.';

export interface Negotiation {
  declared: readonly Capability[];
  disabled: readonly Capability[];
  transport: 'auto' | 'base64';
  signal: AbortSignal;
  /** How long each step of the probe may take. */
  probeMs?: number;
}

/** One connection, with a stand-in for each thing that it cannot do itself. */
export interface Negotiated {
  readonly capabilities: Capabilities;
  readonly transport: Transport;
  readonly transportReason: string;
  /** It has `watch` only if that capability holds. */
  readonly files: Files;
  /** Another folder of the sandbox, by the base64 transport. The caller closes it. */
  readonly filesAt: (root: string) => Files & { close?: () => void };
  /** For users' programs. */
  readonly spawn: (request: SpawnRequest) => Promise<SandboxProcess>;
  /** For our own short commands. Throws if one takes a minute, or prints 16 MB. */
  readonly control: (argv: readonly string[], input?: string) => Promise<ControlResult>;
  /** Ends what it started for itself, and leaves the link open. Never rejects. */
  readonly close: () => Promise<void>;
}

/** What can be said before the first connect. */
export function declaredCapabilities(
  declared: readonly Capability[],
  disabled: readonly Capability[],
): Capabilities {
  return snapshotOf(declared, disabled, {});
}

/** Throws only if it is cancelled or the link closes. */
export async function negotiateCapabilities(sandbox: Sandbox, request: Negotiation): Promise<Negotiated> {
  const { declared, disabled, signal, probeMs = PROBE_STEP_MS } = request;
  const forced = request.transport === 'base64' && sandbox.posix;
  const ruledOut: Objections = {
    ...sandbox.lacks,
    ...(forced && { nativeSyncIn: FORCED, nativeSyncOut: FORCED }),
  };
  const found = await new Probe(sandbox, snapshotOf(declared, disabled, ruledOut), probeMs, signal).run();
  const objections = { ...ruledOut, ...found };
  const capabilities = snapshotOf(declared, disabled, objections);
  const has = (name: Capability) => capabilities[name].available;

  const control = new Control(sandbox, has('independentCommands'));
  const own = has('nativeSyncIn') ? sandbox.files : undefined;
  const native = own && (has('concurrentSync') ? own : exclusiveFiles(own));
  const chosen: Files & { close?: () => void } = native ?? base64Files(sandbox, sandbox.root, control, has);
  const watch = has('watch') ? sandbox.files?.watch?.bind(sandbox.files) : undefined;

  const relays = new Set<Relay>();
  const relaying = {
    sandbox,
    control,
    stageInput: !has('duplexCommands'),
    pollOutput: !has('streamingOutput'),
    uploads: native,
  };

  return {
    capabilities,
    transport: native ? 'native' : 'base64',
    transportReason: forced ? FORCED : explainTransport(request, capabilities, objections),
    files: {
      scan: (folders) => chosen.scan(folders),
      stat: (paths) => chosen.stat(paths),
      read: (paths) => chosen.read(paths),
      apply: (changes) => chosen.apply(changes),
      flush: () => chosen.flush(),
      ...(watch && { watch }),
      patches: chosen.patches,
    },
    filesAt: (root) => base64Files(sandbox, root, control, has),
    spawn(program) {
      const direct = program.terminal || !sandbox.posix || !(relaying.stageInput || relaying.pollOutput);
      if (direct) return sandbox.spawn(program);
      const relay: Relay = new Relay(relaying, () => relays.delete(relay));
      relays.add(relay);
      return relay.start(program);
    },
    control: (argv, input) => control.run(argv, { input }),
    async close() {
      if (!native) chosen.close?.();
      const cleaning = Promise.all([...relays].map((relay) => relay.clean()));
      await withDeadline(
        CLEAN_UP_MS,
        () => new Error(),
        sandbox.closed,
        () => cleaning,
      ).catch(() => undefined);
      control.close();
    },
  };
}

function base64Files(
  sandbox: Sandbox,
  root: string,
  control: Control,
  has: (name: Capability) => boolean,
): Files {
  if (!sandbox.posix) {
    const message =
      'Files cannot be moved: this sandbox has no native sync, and no POSIX shell to fall back on.';
    return createScriptFiles(
      base64Carrier(root, () => Promise.reject(new SandpiperError('unsupported', message))),
    );
  }
  if (has('duplexCommands') && has('streamingOutput') && has('independentCommands'))
    return createShellFiles({ root, spawn: (request) => sandbox.spawn(request) });
  return createScriptFiles(base64Carrier(root, oneShotExchange(control, root, has('duplexCommands'))));
}

function explainTransport(request: Negotiation, capabilities: Capabilities, objections: Objections): string {
  const { declared, disabled, transport } = request;
  const inCaused =
    !declared.includes('nativeSyncIn') || disabled.includes('nativeSyncIn') || objections.nativeSyncIn;
  const cause = capabilities[inCaused ? 'nativeSyncIn' : 'nativeSyncOut'];
  if (!cause.available)
    return `Native sync ${inCaused ? 'into' : 'out of'} the sandbox is missing. ${cause.reason}`;
  return transport === 'base64'
    ? 'The base64 transport needs a POSIX shell, and this sandbox has none.'
    : 'Native sync works both ways.';
}
