// A base image can carry ONBUILD steps, which Podman would run unchecked, and which it has no command to show.
// So a build starts from a copy of each base in the OCI format, which has no place for them.
import type { Operation } from '../../sandbox/provider';
import type { ImageUse } from './dockerfile';
import type { Engine } from './engine';
import { fetchImage, hasImage, pull } from './pull';

export interface Bases {
  /** The copy of each base, by its name in the Dockerfile. */
  replacements: Map<string, string>;
  /** The first pull that failed. It matters only if the build turns out to need that image. */
  failure?: Error;
}

export async function prepareBases(engine: Engine, images: ImageUse[], operation: Operation): Promise<Bases> {
  const { signal } = operation;
  const bases: Bases = { replacements: new Map() };
  for (const { name, platform, mayBeStage } of images) {
    if (mayBeStage || (!platform && (await hasImage(engine, name, signal)))) continue;
    await pull(engine, name, operation, platform ? [`--platform=${platform}`] : []).catch((error: Error) => {
      bases.failure ??= error;
    });
    signal.throwIfAborted();
  }
  // After every pull, since a short name can come to mean an image that was pulled under a longer one.
  for (const { name, isBase } of images) {
    if (!isBase || bases.replacements.has(name)) continue;
    const id = await engine
      .run('find the image', ['image', 'inspect', '--format={{.Id}}', name], { signal })
      .catch(() => undefined);
    if (id) bases.replacements.set(name, await copyOf(engine, name, id.trim(), operation));
  }
  return bases;
}

/** It shares the original's layers, and is kept so that the next build finds its cache. */
async function copyOf(engine: Engine, name: string, id: string, operation: Operation): Promise<string> {
  const { signal, log } = operation;
  const copy = `localhost/sandpiper-base:${id}`;
  if (await hasImage(engine, copy, signal)) return copy;
  await fetchImage(engine, name, operation);
  const purpose = `prepare ${name}`;
  const flags = ['--pull=never', '--network=none', '--entrypoint=/bin/sh', ...engine.createFlags];
  const container = (await engine.run(purpose, ['create', ...flags, id])).trim();
  try {
    await engine.run(purpose, ['commit', '--quiet', '--format=oci', container, copy], { signal, log });
  } finally {
    await engine.run(purpose, ['rm', '--volumes', container]);
  }
  return copy;
}
