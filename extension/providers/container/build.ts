// Gets the image that a folder describes, by pulling or building it.
import { createHash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { SandpiperError } from '../../sandbox/errors';
import type { Build, ImageSource, PreparedImage } from '../../sandbox/images';
import type { Operation } from '../../sandbox/provider';
import { prepareBases, type Bases } from './bases';
import { checkDockerfile } from './dockerfile';
import type { Engine } from './engine';
import { isImageName } from './image-names';
import { fetchImage } from './pull';
import { stopBuild } from './stop-build';

/** Docker fills these in from its config.json, passwords included, unless they are given. */
const NO_PROXIES = ['http', 'https', 'ftp', 'all', 'no'].flatMap((kind) => [
  `${kind}_proxy=`,
  `${kind.toUpperCase()}_PROXY=`,
]);

/** Lets Podman read images from its store alone, should a name get past the check of the Dockerfile. */
const STORE_ONLY = {
  default: [{ type: 'reject' }],
  transports: { 'containers-storage': { '': [{ type: 'insecureAcceptAnything' }] } },
};

export async function prepareImage(
  engine: Engine,
  source: ImageSource,
  operation: Operation,
): Promise<PreparedImage> {
  const name = 'image' in source ? source.image : await build(engine, source, operation);
  if (!isImageName(name))
    throw new SandpiperError('refused', `${JSON.stringify(name)} is not the name of a registry's image.`);
  return { name, ...(await fetchImage(engine, name, operation)) };
}

/** For creating a container from an image that a folder chose. */
export function describedFlags(engine: Engine, user: string | undefined): string[] {
  return [
    ...(user === undefined ? [] : [`--user=${user}`]),
    ...(engine.name === 'docker' ? NO_PROXIES.map((entry) => `--env=${entry}`) : []),
  ];
}

async function build(engine: Engine, request: Build, operation: Operation): Promise<string> {
  const { file, scratch, context, target, args, key } = request;
  const { images, textWith } = checkDockerfile(file, request.text, args);
  // Under a name of ours: Podman would run one that ends in ".in" through this computer's cpp.
  const dockerfile = path.join(scratch, 'Dockerfile');
  const hash = createHash('sha256').update(JSON.stringify([key, file, target, args]));
  const tag = `localhost/sandpiper-build:${hash.digest('hex').slice(0, 16)}`;

  let flags = NO_PROXIES.map((entry) => `--build-arg=${entry}`);
  let bases: Bases = { replacements: new Map() };
  if (engine.name === 'podman') {
    bases = await prepareBases(engine, images, operation);
    const policy = path.join(scratch, 'policy.json');
    await writeFile(policy, JSON.stringify(STORE_ONLY));
    // Its default format has no SHELL.
    flags = ['--http-proxy=false', '--pull=never', `--signature-policy=${policy}`, '--format=docker'];
  }
  await writeFile(dockerfile, textWith(bases.replacements));
  flags.push(`--file=${dockerfile}`, `--tag=${tag}`, '--force-rm', ...(target ? [`--target=${target}`] : []));
  // With "=", the engine never takes the value from its own environment.
  for (const [name, value] of Object.entries(args)) flags.push(`--build-arg=${name}=${value}`);

  const log = (line: string) => {
    operation.log(line);
    const step = /^(?:\[\d+\/\d+\] )?STEP (\d+\/\d+)|^#\d+ \[(?:\S+ +)?(\d+\/\d+)\]/i.exec(line);
    if (step) operation.progress(`Building ${file} (step ${step[1] ?? step[2]})`);
  };
  const { signal } = operation;
  // For an ADD whose address is in a variable, Podman would run this computer's git, with the user's credentials.
  const variables = { GIT_ALLOW_PROTOCOL: 'none' };
  const stop = engine.name === 'podman' ? stopBuild : undefined;
  operation.progress(`Building ${file}`);
  await engine
    .run(`build ${file}`, ['build', ...flags, context], { signal, log, variables, stop })
    .catch((error: Error) => {
      throw bases.failure && /image not known|no stage or image/.test(error.message) ? bases.failure : error;
    });
  return tag;
}
