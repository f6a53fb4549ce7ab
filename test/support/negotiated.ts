import { PassThrough } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { createDiskFiles } from '../../extension/files/disk-files';
import { CAPABILITIES } from '../../extension/sandbox/capabilities';
import { negotiateCapabilities } from '../../extension/service/capabilities/negotiate';
import { shellSandbox } from './shell-sandbox';

/** A `shellSandbox` that can do everything, unless `alter` spoils it. */
export async function negotiated({
  without = [],
  alter = (_sandbox) => {},
  tools = 'host',
  standIns = {},
  ...request
} = {}) {
  const shell = shellSandbox({ tools, standIns });
  const sandbox = {
    ...shell,
    files: createDiskFiles(shell.root),
    attach: () => Promise.reject(new Error('gone')),
  };
  alter(sandbox);
  const declared = CAPABILITIES.filter((name) => !without.includes(name));
  const link = await negotiateCapabilities(sandbox, {
    declared,
    disabled: [],
    transport: 'auto',
    signal: new AbortController().signal,
    ...request,
  });
  onTestFinished(() => link.close());
  const missing = CAPABILITIES.filter((name) => !link.capabilities[name].available);
  return { ...link, sandbox, missing, run: sandbox.run };
}

function alterProcesses(sandbox, alter) {
  const { spawn } = sandbox;
  sandbox.spawn = async (request) => alter(await spawn(request));
}

/** Makes commands hold their output back until they end. */
export function bufferOutput(sandbox) {
  const held = (stream) => {
    const later = new PassThrough();
    buffer(stream).then((bytes) => later.end(bytes));
    return later;
  };
  alterProcesses(sandbox, (process) => ({
    ...process,
    stdout: held(process.stdout),
    stderr: held(process.stderr),
  }));
}

/** Makes commands drop their input, and refuses a command line of 64 KB. */
export function dropInput(sandbox) {
  const { spawn } = sandbox;
  sandbox.spawn = async (request) => {
    if (Buffer.byteLength(request.argv.join(' ')) >= 64_000) throw new Error('The command line is too long.');
    const process = await spawn(request);
    process.stdin.end();
    return { ...process, stdin: new PassThrough().resume() };
  };
}

export async function outcomeOf(process) {
  const [stdout, stderr, end] = await Promise.all([
    buffer(process.stdout),
    text(process.stderr),
    process.ended,
  ]);
  return { stdout, stderr, end };
}
