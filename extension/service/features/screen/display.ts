// The X display and its VNC server, in the sandbox. They outlive our link, so that windows last through a pause.
import { createHash } from 'node:crypto';
import type { RunningScreen, ScreenSize } from '../../../client/screen';
import { SandpiperError } from '../../../sandbox/errors';
import { printable } from '../../../sandbox/text';
import type { ControlResult } from '../../capabilities/control';
import type { SandboxSession } from '../../contract/session';
import { endJobs, wholeTree } from '../../processes/end-jobs';
import { helperTree, TREE_VARIABLE } from '../../processes/process-table';
import { MOST_WIRE_BYTES } from './rfb/clipboard';
import type { RfbLink } from './rfb/client';
import { AWAIT_REST, BRIDGE, EXIT, LOAD_KEYMAP, REMOVE, START } from './scripts';

/** How many times we look for a rest, fifty times a second. An animation never rests. */
const LOOKS = { windowManager: 50, programs: 750 };

export interface StartedDisplay {
  variables: RunningScreen['variables'];
  hasWindowManager: boolean;
}

export class Display {
  private readonly folder: string;
  private readonly tree: string;

  /** `tree` is the sandbox's. */
  constructor(
    private readonly session: SandboxSession,
    tree: string,
  ) {
    this.folder = `/tmp/.sandpiper-screen-${tree}`;
    this.tree = `${helperTree(tree)}/screen`;
  }

  /** Does nothing to one that runs. Undefined if the programs for it are missing. */
  async start({ width, height }: ScreenSize): Promise<StartedDisplay | undefined> {
    // The same each time, for the terminals that have it. Three digits keep clear of real and of forwarded displays.
    const wanted = 100 + (createHash('sha256').update(this.tree).digest().readUInt16BE() % 900);
    const args = [this.folder, `${wanted}`, `${width}x${height}`, `${MOST_WIRE_BYTES}`];
    const result = await this.run(START, args, { [TREE_VARIABLE]: this.tree });
    if (result.code === EXIT.missing) return undefined;
    if (result.code === EXIT.foreignFolder)
      throw new SandpiperError('refused', `${this.folder} in the sandbox is not its own folder. Remove it.`);
    const [, number, managed] = /^display=([1-9]\d\d) (managed)?$/m.exec(result.stdout.toString()) ?? [];
    if (!number) throw failure('start its screen', result);
    return {
      variables: { DISPLAY: `:${number}`, XAUTHORITY: `${this.folder}/cookie` },
      hasWindowManager: managed !== undefined,
    };
  }

  /** Through a command's input and output, which every provider has. */
  async connect(): Promise<RfbLink> {
    const argv = ['perl', '-e', BRIDGE, `${this.folder}/vnc`];
    // A locale that the sandbox lacks would make Perl complain, and these would make it take bytes for text.
    const env = { [TREE_VARIABLE]: this.tree, LC_ALL: 'C', PERL_UNICODE: '0', PERL5OPT: '' };
    const process = await this.session.spawn({ argv, env });
    process.stderr.resume();
    const close = () => {
      process.signal('SIGTERM').catch(() => undefined);
      process.dispose();
    };
    return { input: process.stdin, output: process.stdout, close };
  }

  /** X tells nobody when a program has read its input, but one that has gone to sleep has read all of it. */
  async awaitRest(of: keyof typeof LOOKS): Promise<void> {
    const programs = of === 'programs' ? [`XAUTHORITY=${this.folder}/`] : [];
    await this.run(AWAIT_REST, [`${LOOKS[of]}`, `${TREE_VARIABLE}=${this.tree}`, ...programs]);
  }

  async loadKeymap({ variables }: StartedDisplay, keymap: string): Promise<void> {
    const result = await this.run(LOAD_KEYMAP, [keymap], variables);
    if (result.code !== 0) throw failure("set up its screen's keyboard", result);
  }

  /** Programs lose their windows, and mostly end. */
  async stop(): Promise<void> {
    await endJobs(this.session, [wholeTree(this.tree)]);
    await this.run(REMOVE, [this.folder]);
  }

  private run(script: string, args: string[], variables: Record<string, string> = {}) {
    const assignments = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
    return this.session.control(['env', ...assignments, 'sh', '-c', script, 'sh', ...args]);
  }
}

function failure(purpose: string, { code, stderr }: ControlResult): SandpiperError {
  const detail = printable(stderr.slice(-500).replace(/\s+/g, ' ').trim()) || `exit code ${code}`;
  return new SandpiperError('failed', `The sandbox could not ${purpose}: ${detail}`);
}
