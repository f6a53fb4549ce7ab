import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import path from 'node:path';
import { installSettings, USER } from '../environment';
import { type Folders, writeSettings } from '../folders';
import { DESCRIPTOR } from './descriptors';
import { HOME, hostMounts, readOnly, scratchMounts, WORKSPACE } from './mounts';

export interface Bubblewrap {
  /** A program, and its first arguments. */
  command: string[];
  /** Whose it is, for the log. */
  origin: string;
  /** False before version 0.7, and if it is setuid. */
  sizesFolders: boolean;
  /** Whether it can let programs listen on ports below 1024. Not if it is setuid. */
  opensLowPorts: boolean;
}

const AGENT_FOLDER = '/run/sandpiper';
export const AGENT = `${AGENT_FOLDER}/agent.js`;
export const NAMESPACE = ['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'];

export interface Confinement {
  agent: string;
  folders: Folders;
  hostname: string;
  toolchains: readonly string[];
  tmpBytes: number | undefined;
  filtered: boolean;
  opensLowPorts: boolean;
}

/** Bubblewrap's arguments, up to the command. It also writes the sandbox's own files for /etc. */
export async function confine(confinement: Confinement): Promise<string[]> {
  const { agent, folders, hostname, toolchains, tmpBytes, filtered, opensLowPorts } = confinement;
  const [uid, gid] = [process.getuid?.(), process.getgid?.()];
  const settings = {
    passwd: `${USER}:x:${uid}:${gid}::${HOME}:/bin/sh\n`,
    group: `${USER}:x:${gid}:\n`,
    hosts: `127.0.0.1 localhost ${hostname}\n::1 localhost\n`,
    'nsswitch.conf': 'hosts: files dns\n',
    'resolv.conf': 'nameserver 127.0.0.1\n',
    ...installSettings(HOME),
  };
  await writeSettings(folders, settings);

  const binary = `@lydell/node-pty-${process.platform}-${process.arch}/pty.node`;
  return [
    ...NAMESPACE,
    ...['--hostname', hostname, '--info-fd', `${DESCRIPTOR.info}`],
    ...(filtered ? ['--seccomp', `${DESCRIPTOR.filter}`] : []),
    ...scratchMounts(tmpBytes, opensLowPorts ? DESCRIPTOR.lowestPort : undefined),
    ...hostMounts(toolchains, homedir()),
    ...Object.keys(settings).flatMap((name) => readOnly(path.join(folders.settings, name), `/etc/${name}`)),
    ...readOnly(agent, AGENT),
    ...readOnly(createRequire(agent).resolve(binary), `${AGENT_FOLDER}/node_modules/${binary}`),
    ...[...folders.extra].flatMap(([name, copy]) => readOnly(copy, `/${name}`)),
    ...['--bind', folders.home, HOME, '--bind', folders.workspace, WORKSPACE],
    ...['--remount-ro', '/dev', '--remount-ro', '/', '--chdir', WORKSPACE, '--'],
  ];
}
