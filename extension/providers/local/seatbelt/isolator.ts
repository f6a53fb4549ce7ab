import { createHash } from 'node:crypto';
import { existsSync, realpathSync } from 'node:fs';
import { mkdtemp, realpath } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import path from 'node:path';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { printable } from '../../../sandbox/text';
import { homeInstalls, installSettings } from '../environment';
import { discardTree, writeSettings } from '../folders';
import { breachIn, setCanary } from '../isolation/canary';
import { DESCRIPTOR } from '../isolation/descriptors';
import type { Command, Isolator, Start } from '../isolation/isolator';
import { seatbeltFailure } from '../isolation/obstacles';
import { splitList } from '../options';
import { findToolchains, isInside } from '../toolchains';
import { Loopback } from './loopback';
import { seatbeltArguments, SYSTEM_FOLDERS } from './profile';

const CAVEAT =
  "On macOS a local sandbox shares this computer's loopback: it can reach a server that you start after it. It also " +
  'sees your processes and the plain files in /tmp, and nothing limits its memory. v86 has none of these gaps.';

export function seatbeltIsolator(root: string): Isolator {
  const loopback = new Loopback(path.join(root, 'usr/sbin/netstat'));
  return {
    label: 'Seatbelt, with network by permission and a shared loopback',
    notes: [CAVEAT],
    mountsWorkspace: false,
    visibility(toolchains) {
      const shown = [...SYSTEM_FOLDERS, ...realPaths([...toolchains, ...runtimePaths()])];
      return (file) => shown.some((folder) => isInside(realpathSync(file), folder));
    },
    leak: (what) => seatbeltFailure(`did not keep a sandbox from ${what}`),
    confine: (start) => commandFor(path.join(root, 'usr/bin/sandbox-exec'), loopback, start),
  };
}

async function commandFor(program: string, loopback: Loopback, start: Start): Promise<Command> {
  const { agent, folders, options, toolchains } = start;
  // Only the folder above them is resolved, which the sandbox cannot change.
  const all = await realpath(folders.all);
  const real = (folder: string) => path.join(all, path.basename(folder));
  const [workspace, home, settings] = [real(folders.workspace), real(folders.home), real(folders.settings)];
  const pty = createRequire(agent).resolve(`@lydell/node-pty-${process.platform}-${process.arch}/pty.node`);
  const readable = realPaths([
    agent,
    path.dirname(pty),
    ...toolchains,
    ...runtimePaths(),
    ...folders.extra.values(),
  ]);
  const userFolderSuffix = `sandpiper-${createHash('sha256').update(all).digest('hex').slice(0, 12)}`;
  await writeSettings(folders, installSettings(home));

  // First, so that it is closed like any other server of the user's, and so proves that those are.
  const canary = await setCanary(real(folders.canary));
  const held = [canary.close];
  const release = () => held.forEach((letGo) => letGo());
  try {
    const share = await loopback.share(splitList(options.hostPorts).map(Number));
    held.push(share.release);
    // A short path, since a socket's may have only 104 bytes.
    const tmp = await realpath(await mkdtemp('/tmp/sandpiper-local-'));
    const rules = seatbeltArguments({
      readable,
      settings,
      writable: [workspace, home, real(folders.staging), tmp],
      userFolderSuffix,
      closedPorts: share.closedPorts,
    });
    const env = start.environment(home);
    return {
      argv: [program, ...rules, process.execPath, realpathSync(agent), canary.file, `${canary.port}`],
      cwd: workspace,
      env: {
        ...env,
        ...homeInstalls(env.PATH, home, settings),
        PIP_CONFIG_FILE: path.join(settings, 'pip.conf'),
        TMPDIR: tmp,
        // Apple's tools ask the system for their temporary and cache folders.
        DIRHELPER_USER_DIR_SUFFIX: userFolderSuffix,
        // Seatbelt does not take an IPv4 address in IPv6's form for loopback.
        JAVA_TOOL_OPTIONS: '-Djava.net.preferIPv4Stack=true',
      },
      enclosure: {
        stdio: ['ignore', 'pipe'],
        around(child, log) {
          const report = text(child.stdio[DESCRIPTOR.report] as Duplex).catch(() => '');
          return {
            async seal() {
              const breach = breachIn(await report);
              canary.close();
              if (breach) return breach;
              log('Isolated by Seatbelt: the canary file and the canary socket are out of its reach.');
              log(printable(`Toolchains, read-only: ${toolchains.join(', ') || 'none'}.`));
              log(CAVEAT);
              return undefined;
            },
            watched: (sandbox) => ({ ...sandbox, sharedLoopback: { proxyPort: share.proxyPort } }),
            async dispose() {
              release();
              await discardTree(tmp).catch(() => log(`${tmp} could not be removed.`));
            },
          };
        },
      },
    };
  } catch (error) {
    release();
    throw error;
  }
}

/** What the agent itself runs on. Electron's helper needs the whole application around it. */
function runtimePaths(): string[] {
  const application = /^.*?\.app(?=\/)/.exec(process.execPath)?.[0];
  return [
    application ?? process.execPath,
    ...findToolchains(path.dirname(process.execPath), homedir()).paths,
  ];
}

function realPaths(locations: string[]): string[] {
  return [...new Set(locations.filter((one) => existsSync(one)).map((one) => realpathSync(one)))];
}
