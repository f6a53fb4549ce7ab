import { hostname } from 'node:os';
import path from 'node:path';
import * as z from 'zod';
import { connectThrough, GATEWAY_CAPABILITIES } from '../../host/gateway/connect';
import type { ControlShell } from '../../host/gateway/control-shell';
import { asUser, searchPathOf } from '../../host/gateway/gateway';
import { findProgram } from '../../host/programs';
import { SandpiperError } from '../../sandbox/errors';
import type { Provider, ProviderContext, Sandbox, SandboxRef } from '../../sandbox/provider';
import { readStored, writeStored } from '../../sandbox/stored';
import { printable } from '../../sandbox/text';
import { Answers } from './answers';
import { SshClient } from './client';
import { dial } from './dial';
import { agentFolder, detach, isAttached, makeWorkspace } from './folders';
import { sshOptions } from './options';

/** It is stored before anything is made on the host, and the root is added after. */
export const FORMAT = { version: 1, schema: z.object({ root: z.string().optional() }) };
const fileOf = (ref: SandboxRef) => path.join(ref.folder, 'ssh.json');

/** The shells that can read a login profile and then pass a command on. */
const POSIX_SHELL = /\/(ba|da|a|z|k|mk)?sh$/;

export function createSshProvider(
  context: ProviderContext,
  answersByHost = new Map<string, Answers>(),
): Provider {
  const connections = new Set<{ identity: string; controlShell: ControlShell; sandbox: Sandbox }>();
  const connectionsOf = (ref: SandboxRef) =>
    [...connections].filter(({ identity }) => identity === ref.identity);

  function clientOf(ref: SandboxRef): SshClient {
    const { host } = sshOptions(ref.options);
    if (!host) {
      throw new SandpiperError(
        'usage',
        'An SSH sandbox needs a host. Name one with --host, or in the setting sandpiper.ssh.host.',
      );
    }
    const answers = answersByHost.get(host) ?? new Answers(context.ask, host);
    answersByHost.set(host, answers);
    return new SshClient(context, host, answers);
  }

  /** Over the sandbox's link, or else over a login for just this. */
  async function onHost<T>(
    ref: SandboxRef,
    work: (controlShell: ControlShell) => Promise<T>,
    signal?: AbortSignal,
  ) {
    const open = connectionsOf(ref).find(({ sandbox }) => !sandbox.closed.aborted);
    if (open) return work(open.controlShell);
    const controlShell = await clientOf(ref).logIn(signal);
    return work(controlShell).finally(() => controlShell.close());
  }

  return {
    id: 'ssh',
    speed: 'remote',
    variants: [
      { label: 'SSH host', description: 'A folder on any host that your ssh can reach', options: {} },
    ],
    requires: { option: 'host', prompt: 'A Host of your SSH configuration, or USER@HOST' },
    withEnvironment: (environment) => createSshProvider({ ...context, environment }, answersByHost),
    resolveOptions: sshOptions,
    keepsFiles: (options) => sshOptions(options).folder !== '',
    keepsHome: true,

    // Logging in could ask for a password, or tell the host that we are here.
    async examine(options) {
      if (!findProgram('ssh', searchPathOf(asUser(context)))) {
        const remedy = "Install OpenSSH's client (on Debian and Ubuntu: sudo apt install openssh-client).";
        return { problem: { summary: 'The command "ssh" is not on your PATH.', remedy } };
      }
      const { host } = sshOptions(options);
      return { notes: [host ? `No login to ${host} was tried.` : 'It needs a host: name one as you boot.'] };
    },

    async traits(options) {
      const here = isThisComputer(sshOptions(options).host);
      return {
        isolated: !here,
        isolation: here
          ? 'the SSH host is this computer'
          : "the SSH host's own: programs can reach all that your account there can",
        capabilities: [...GATEWAY_CAPABILITIES, 'ports'],
      };
    },

    async create(ref, { signal, progress, log }) {
      const { host, folder } = sshOptions(ref.options);
      progress(`Connecting to ${host}`);
      const make = async (controlShell: ControlShell) => {
        await writeStored(fileOf(ref), FORMAT, {});
        return makeWorkspace(controlShell, ref, folder);
      };
      const root = await onHost(ref, make, signal);
      await writeStored(fileOf(ref), FORMAT, { root });
      log(`The workspace is ${printable(root)} on ${host}.`);
      return idOf(ref);
    },

    async find(ref) {
      if (ref.id === undefined && !(await readStored(fileOf(ref), FORMAT))) return [];
      const attached = await onHost(ref, (controlShell) => isAttached(controlShell, ref));
      return attached ? [{ id: idOf(ref), identity: ref.identity, state: 'running' }] : [];
    },

    async connect(ref, { signal }) {
      const root = (await readStored(fileOf(ref), FORMAT))?.root;
      const client = clientOf(ref);
      const controlShell = await client.logIn(signal);
      try {
        if (!root || !(await isAttached(controlShell, ref))) {
          throw new SandpiperError('unavailable', `${ref.name} is no longer on ${client.host}. Destroy it.`);
        }
        const { code, text } = await controlShell.run('[ -x "$SHELL" ] && printf %s "$SHELL"');
        const shell = code === 0 ? text : '/bin/sh';
        const loginShell = POSIX_SHELL.test(shell) ? shell : '/bin/sh';
        const site = {
          root,
          shell,
          loginShell,
          folder: agentFolder(ref),
          // A folder of the user's may have a group or permissions that its new files must inherit.
          stages: sshOptions(ref.options).folder === '',
          installation: context.installation(),
        };
        const sandbox = await connectThrough(client, controlShell, site, signal);
        if (!sandbox.dial) sandbox.dial = (port) => dial(client, port, sandbox.closed);
        // Everybody on the host could reach what listens on its loopback.
        delete sandbox.listen;
        const connection = { identity: ref.identity, controlShell, sandbox };
        connections.add(connection);
        controlShell.closed.addEventListener('abort', () => connections.delete(connection));
        return sandbox;
      } catch (error) {
        await controlShell.close();
        throw error;
      }
    },

    /** A host that answers is running, and one that does not cannot be started from here. */
    start: async () => undefined,

    async destroy(ref) {
      await Promise.all(connectionsOf(ref).map(({ sandbox }) => sandbox.close()));
      await onHost(ref, (controlShell) => detach(controlShell, ref, sshOptions(ref.options).folder));
    },
  };
}

function idOf({ options, identity }: SandboxRef): string {
  return `${sshOptions(options).host}:.sandpiper/${identity}`;
}

/** As far as the name tells. An alias is not looked up. */
function isThisComputer(destination: string): boolean {
  const name = destination
    .toLowerCase()
    .replace(/^ssh:\/\/(.*?)(:\d+)?$/, '$1')
    .replace(/^.*@/, '');
  return /^(localhost|127(\.\d+)+|\[?::1\]?)$/.test(name) || name === hostname().toLowerCase();
}
