// Reads a folder's devcontainer.json, or takes its Dockerfile. Nothing outside the folder is opened.
import { realpathSync } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { hasCode, SandpiperError } from '../../sandbox/errors';
import { holds } from '../../sandbox/local-path';
import { firstIssue } from '../../sandbox/stored';
import { mistake, readObject } from '../json-file';
import { isDockerfile } from './find';
import { describeLeftOut, interpret, nothingLeftOut, withValues } from './interpret';
import type { BuildSource, DevContainer } from './model';

export interface Reading {
  devContainer: DevContainer;
  /** What was passed over or is not supported, a sentence each. */
  notes: string[];
}

/** `file` is relative to the folder. `image` is the user's own choice, which replaces the file's image or build. */
export function readDevContainer(givenFolder: string, file: string, image?: string): Reading {
  const folder = realpathSync.native(givenFolder);
  const real = inside(folder, file, file);
  const given = isDockerfile(file)
    ? { build: { dockerfile: path.basename(file), context: path.relative(path.dirname(file), '.') || '.' } }
    : (readObject(path.join(folder, real)) ?? {});
  const leftOut = nothingLeftOut();
  let interpreted;
  try {
    interpreted = interpret(given, folder, leftOut);
  } catch (error) {
    throw error instanceof z.ZodError ? mistake(file, firstIssue(error)) : error;
  }
  const { properties, settings } = interpreted;

  function sourceOf(): DevContainer['source'] {
    if ('dockerComposeFile' in given) {
      const remedy = 'Boot a container from an image of your choice instead (--image).';
      throw new SandpiperError(
        'unsupported',
        `${file} uses Docker Compose, which is not supported. ${remedy}`,
      );
    }
    const { build = {} } = properties;
    const dockerfile = properties.dockerFile ?? build.dockerfile;
    if (!dockerfile) {
      if (properties.image) return { image: properties.image };
      throw mistake(file, 'it names neither an image nor a Dockerfile');
    }
    // As in the reference implementation, the context is by default the Dockerfile's folder.
    const context = build.context || properties.context || path.dirname(dockerfile);
    const locate = (what: string, relative: string) =>
      inside(
        folder,
        path.resolve(folder, path.dirname(file), relative),
        `The ${what} "${relative}" of ${file}`,
      );
    return {
      dockerfile: locate('Dockerfile', dockerfile),
      context: locate('context', context),
      args: withValues(build.args ?? {}, 'build.args', leftOut),
      target: build.target || undefined,
    };
  }
  const source = image === undefined ? sourceOf() : { image };
  return { devContainer: { file: real, source, settings }, notes: describeLeftOut(file, leftOut) };
}

/** The question, and what the user should know before answering. */
export function buildQuestion({ dockerfile, context }: BuildSource): [string, string] {
  return [
    `Build ${dockerfile}?`,
    "A build runs this folder's code outside the sandbox's limits, with the engine's network, which usually " +
      `includes your own. It gets what sync would send of ${context || 'the folder'}.`,
  ];
}

/** Its real path, relative to the folder. */
function inside(folder: string, file: string, subject: string): string {
  const outside = new SandpiperError('refused', `${subject} is outside the folder, so it is not used.`);
  const absolute = path.resolve(folder, file);
  // Before it is touched: on Windows, looking at a share sends it the user's credentials.
  if (!holds(folder, absolute)) throw outside;
  let real;
  try {
    real = realpathSync.native(absolute);
  } catch (cause) {
    if (!hasCode(cause, 'ENOENT', 'ENOTDIR', 'ELOOP')) throw cause;
    throw new SandpiperError('not-found', `${subject} does not exist.`, { cause });
  }
  if (!holds(folder, real)) throw outside;
  return path.relative(folder, real).split(path.sep).join('/');
}
