import { execFile } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import path from 'node:path';
import { findProgram } from '../../host/programs';
import { printable } from '../../sandbox/text';
import { USER } from './environment';
import type { Folders } from './folders';
import { HOME, hostMounts, readOnly, WORKSPACE } from './mounts';

export type Isolation = { program: string } | { obstacle: string };

/** Where bubblewrap says which process is the namespace's first. */
export const INFO_DESCRIPTOR = 3;

const AGENT_FOLDER = '/run/sandpiper';
const NAMESPACE = ['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'];
const PROBE_TIMEOUT_MS = 60_000;

/** Finds out by trying, since a kernel, a container or a security policy may each forbid it. */
export async function probeIsolation(searchPath: string | undefined): Promise<Isolation> {
  if (process.platform !== 'linux') return { obstacle: 'isolation needs Linux' };
  const program = findProgram('bwrap', searchPath);
  if (!program) return { obstacle: 'bubblewrap is not installed' };
  const args = [...NAMESPACE, ...hostMounts([], homedir()), '--', process.execPath, '--version'];
  const options = { env: { ELECTRON_RUN_AS_NODE: '1' }, cwd: '/', timeout: PROBE_TIMEOUT_MS };
  return new Promise((resolve) =>
    execFile(program, args, options, (error, _stdout, stderr) => {
      const [complaint = ''] = stderr.trim().split('\n');
      const obstacle = `bubblewrap cannot run here (${printable(complaint) || 'it gave no reason'})`;
      resolve(error ? { obstacle } : { program });
    }),
  );
}

export interface Confinement {
  agent: string;
  folders: Folders;
  hostname: string;
  toolchains: readonly string[];
}

/** Bubblewrap's arguments for running the agent. It also writes the sandbox's own files for /etc. */
export async function confine({ agent, folders, hostname, toolchains }: Confinement): Promise<string[]> {
  const [uid, gid] = [process.getuid?.(), process.getgid?.()];
  const settings = Object.entries({
    passwd: `${USER}:x:${uid}:${gid}::${HOME}:/bin/sh\n`,
    group: `${USER}:x:${gid}:\n`,
    hosts: `127.0.0.1 localhost ${hostname}\n::1 localhost\n`,
  });
  await mkdir(folders.settings, { recursive: true });
  for (const [name, text] of settings) await writeFile(path.join(folders.settings, name), text);

  const binary = `@lydell/node-pty-${process.platform}-${process.arch}/pty.node`;
  return [
    ...NAMESPACE,
    ...['--hostname', hostname, '--info-fd', String(INFO_DESCRIPTOR)],
    ...hostMounts(toolchains, homedir()),
    ...settings.flatMap(([name]) => readOnly(path.join(folders.settings, name), `/etc/${name}`)),
    ...readOnly(agent, `${AGENT_FOLDER}/agent.js`),
    ...readOnly(createRequire(agent).resolve(binary), `${AGENT_FOLDER}/node_modules/${binary}`),
    ...['--bind', folders.home, HOME, '--bind', folders.workspace, WORKSPACE],
    ...['--remount-ro', '/', '--chdir', WORKSPACE],
    ...['--', process.execPath, `${AGENT_FOLDER}/agent.js`],
  ];
}
