// Finds the sandbox's Python and its debugpy, and offers to install that.
import * as z from 'zod';
import { cancelled, SandpiperError } from '../../../sandbox/errors';
import { confirm, withProgress } from '../../messages';
import type { Launch } from '../launch';
import { capture, type Target } from '../target';
import { runInDebugTerminal } from '../terminals';
import type { Adapter } from './session';

const INTERPRETERS = ['.venv/bin/python', 'venv/bin/python', 'python3', 'python'];

/** CODE INTERPRETER…: runs the code in the first that exists. */
const IN_FIRST = `code=$1; shift
for python do if command -v "$python" >/dev/null; then exec "$python" -c "$code"; fi; done
exit 127`;

/** Our own install is in a folder apart: it changes no environment, and needs no right to write to the system's. */
const PROBE = `
import importlib.util, json, os, sys
folder = os.path.join(os.path.expanduser("~"), ".cache", "sandpiper", "debugpy-%d.%d" % sys.version_info[:2])
sys.path.append(folder)
found = importlib.util.find_spec("debugpy")
adapter = found and found.origin and os.path.join(os.path.dirname(found.origin), "adapter")
has_pip = importlib.util.find_spec("pip") is not None
print("\\n" + json.dumps({"python": sys.executable, "adapter": adapter, "folder": folder, "hasPip": has_pip}))`;

const ProbeSchema = z.object({
  python: z.string(),
  adapter: z.string().nullable(),
  folder: z.string(),
  hasPip: z.boolean(),
});

type Probe = z.infer<typeof ProbeSchema>;

export async function debugpyAdapter(target: Target, launch: Launch): Promise<Adapter> {
  let found = await probe(target, launch);
  if (!found.adapter) {
    await install(target, found);
    found = await probe(target, launch);
  }
  const { python, adapter } = found;
  if (!adapter) {
    throw new SandpiperError(
      'failed',
      `debugpy could not be installed in ${target.name}: the terminal says why. Install it for ${python} there, ` +
        'with "pip install debugpy" or "apt install python3-debugpy".',
    );
  }
  return {
    argv: [python, adapter],
    // Its own 15 seconds are too few in an emulator.
    env: { DEBUGPY_PROCESS_SPAWN_TIMEOUT: '600' },
    // A child process would wait for a session of its own, which an adapter may not start.
    overrides: { python, console: 'integratedTerminal', subProcess: false },
  };
}

async function probe(target: Target, { python }: Launch): Promise<Probe> {
  const { name, posix } = target;
  const argv = posix
    ? ['sh', '-c', IN_FIRST, 'sh', PROBE, ...(python ? [python] : INTERPRETERS)]
    : [python ?? 'python', '-c', PROBE];
  const { code, stdout, stderr } = await withProgress(`Looking for debugpy in ${name}`, ({ signal }) =>
    capture(target, argv, 100_000, signal),
  );
  if (code === 127) {
    const remedy = 'Install it there, or name another as "python" in launch.json.';
    throw new SandpiperError('not-found', `${name} has no ${python ?? 'Python'}. ${remedy}`);
  }
  try {
    return ProbeSchema.parse(JSON.parse(stdout.trim().split('\n').at(-1) ?? ''));
  } catch {
    throw new SandpiperError('failed', `Python 3 did not start in ${name}. ${stderr.slice(-500)}`.trim());
  }
}

async function install({ connection, name }: Target, { python, folder, hasPip }: Probe): Promise<void> {
  const details = [
    `Debugging Python needs it. pip can install it from PyPI into ${folder}, inside the sandbox.`,
    'Or install it there yourself, with "pip install debugpy" or "apt install python3-debugpy".',
  ];
  if (!(await confirm(`${name} has no debugpy. Install it?`, details, 'Install'))) throw cancelled();
  // An environment that uv made has no pip.
  const argv = [
    hasPip ? python : 'python3',
    '-m',
    'pip',
    'install',
    '--upgrade',
    '--target',
    folder,
    'debugpy',
  ];
  const { stopped } = await withProgress(`Installing debugpy in ${name}`, ({ signal }) =>
    runInDebugTerminal(connection, 'Install debugpy', { name, argv }, signal),
  );
  if (stopped) throw cancelled();
}
