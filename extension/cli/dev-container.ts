// Where a container's image comes from: the folder's devcontainer.json, its Dockerfile, or one that suits its tools.
import { statSync } from 'node:fs';
import path from 'node:path';
import type { BootRequest } from '../client/api';
import { AUTO } from '../client/auto-provider';
import {
  findDescriptions,
  findDevContainers,
  findDockerfiles,
  isDockerfile,
  providerForDevContainer,
} from '../client/dev-container/find';
import { findSandbox } from '../client/find-sandbox';
import { needsOf } from '../client/needs';
import { allowHostOf } from '../sandbox/electron';
import { cancelled, messageOf, SandpiperError } from '../sandbox/errors';
import type { Invocation } from './invocation';

export interface DevContainerFlags {
  devcontainer?: string | true;
  dockerfile?: string | true;
  allowBuild?: boolean;
}

/** Adds what --devcontainer or --dockerfile asks for. */
export async function withDevContainer(
  invocation: Invocation,
  asked: BootRequest,
  flags: DevContainerFlags,
): Promise<BootRequest> {
  const named = flags.devcontainer ?? flags.dockerfile;
  if (named === undefined) return asked;
  const flag = flags.devcontainer === undefined ? '--dockerfile' : '--devcontainer';
  const folder = asked.sync?.folder;
  if (folder === undefined) throw new SandpiperError('usage', `${flag} needs --sync DIR.`);
  allowHostOf(folder);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new SandpiperError('not-found', `The folder ${folder} does not exist.`);
  if (named !== true && isDockerfile(named) !== (flag === '--dockerfile'))
    throw new SandpiperError(
      'usage',
      `--devcontainer takes a .json file and --dockerfile any other, but ${flag} was given ${named}.`,
    );

  const [file, ...others] =
    named === true
      ? (flag === '--dockerfile' ? findDockerfiles : findDevContainers)(folder)
      : [path.relative(folder, path.resolve(named))];
  if (file === undefined) {
    const wanted = flag === '--dockerfile' ? 'Dockerfile' : 'devcontainer.json';
    throw new SandpiperError('not-found', `${folder} has no ${wanted}. Name one with ${flag} FILE.`);
  }
  if (others.length > 0)
    invocation.console.note(`Using ${file}. With ${flag} FILE, you can choose ${others.join(' or ')}.`);
  return describedBy(invocation, asked, folder, file, flags);
}

/** For a provider that needs an image and has none. Only a person is offered one. */
export async function withOfferedImage(
  invocation: Invocation,
  request: BootRequest,
  flags: DevContainerFlags,
): Promise<BootRequest> {
  const { provider, name, devContainer, from, sync } = request;
  if (provider === undefined || devContainer || from !== undefined) return request;
  const options = { ...request.defaults, ...request.options };
  const { console } = invocation;
  if (options.image || !console.canAsk) return request;
  const { call } = await invocation.service();
  const info = (await call.providers()).find(({ id }) => id === provider);
  if (!info?.takesDevContainers) return request;
  if (name && (await findSandbox(call, name))) return request;

  const [file] = sync ? findDescriptions(sync.folder) : [];
  if (sync && file && (await console.offer(`No image is named. Use this folder's ${file}?`)))
    return describedBy(invocation, request, sync.folder, file, flags);
  const tools = (await needsOf(sync?.folder)).map(({ tool }) => tool);
  const { suggested, problem } = await call.examine(provider, options, tools);
  const isTaken =
    !problem && suggested.image && (await console.offer(`No image is named. Use ${suggested.image}?`));
  return isTaken ? { ...request, defaults: { ...request.defaults, ...suggested } } : request;
}

async function describedBy(
  invocation: Invocation,
  asked: BootRequest,
  folder: string,
  file: string,
  { allowBuild }: DevContainerFlags,
): Promise<BootRequest> {
  const { console } = invocation;
  const { buildQuestion, readDevContainer } = await import('../client/dev-container/read');
  const { devContainer, notes } = readDevContainer(folder, file, asked.options?.image?.toString());
  const { call } = await invocation.service();
  const { id } = providerForDevContainer(
    await call.providers(),
    asked.provider === AUTO ? undefined : asked.provider,
  );
  const request = { ...asked, provider: id, devContainer };
  const { name } = asked;
  if (name && (await findSandbox(call, name))) return request;

  for (const note of notes) console.note(note);
  if ('image' in devContainer.source || allowBuild) return request;
  const [question, risk] = buildQuestion(devContainer.source);
  if (!console.canAsk) {
    const message = `${devContainer.source.dockerfile} must be built. ${risk} Pass --allow-build to agree.`;
    throw new SandpiperError('refused', message);
  }
  if (await console.confirm(`${risk}\n${question}`)) return request;
  throw cancelled();
}

/** As with the folder's set-up command, a failure leaves the sandbox usable. */
export async function setUpDevContainer(invocation: Invocation, name: string): Promise<void> {
  const { console } = invocation;
  const { notes, failure } = await invocation
    .task((call, task) => call.setUpDevContainer(name, task))
    .catch((error: unknown) => ({ notes: [], failure: `The set-up did not finish: ${messageOf(error)}` }));
  for (const note of notes) console.note(note);
  if (failure) console.warn(`${failure} "sandpiper log ${name}" has the output.`);
}
