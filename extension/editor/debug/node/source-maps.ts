// VS Code's Node debugger would fetch a map from any file or server that this computer reaches, and likewise the maps
// that its sections and its sources' texts name. So maps are read in the sandbox, and handed over complete and inline.
import * as z from 'zod';
import { percentDecoded } from '../../../sandbox/text';
import type { PathMap } from '../path-map';
import { fileOf, harmlessUrl, urlOf } from './script-urls';

export type ReadFile = (file: string, limit: number) => Promise<string | undefined>;

/** For a map, and again for the sources that it does not hold. */
const LARGEST_MAP_BYTES = 24 * 2 ** 20;
const MOST_SOURCES = 20_000;
/** The debugger allocates each line before a section. */
const MOST_LINES = 1_000_000;

const PlainMapSchema = z.object({
  mappings: z.string(),
  names: z.array(z.string()).default([]),
  sourceRoot: z.string().nullish(),
  sources: z.array(z.string().nullable()),
  sourcesContent: z.array(z.string().nullable()).nullish(),
});

const SectionSchema = z.object({
  offset: z.object({ line: z.int().min(0).max(MOST_LINES), column: z.int() }),
  map: PlainMapSchema,
});
const MapSchema = z.union([z.object({ sections: z.array(SectionSchema) }), PlainMapSchema]);

/** How bundlers name a file of the project, as in `webpack://app/./src/a.ts`. */
const IN_PROJECT = /^(webpack:\/\/(@[^/]+\/)?[^/]*|turbopack:\/\/\/?\[project\])\//;

/** A `data:` URL for the script's map, if there is one that can be used. */
export async function inlineSourceMap(
  scriptUrl: string,
  mapUrl: string,
  paths: PathMap,
  read: ReadFile,
): Promise<string | undefined> {
  const script = fileOf(scriptUrl, paths) ?? paths.resolve('script');
  const isInline = mapUrl.startsWith('data:');
  const mapFile = isInline ? script : locate(percentDecoded(mapUrl.replace(/\?.*/s, '')), script, paths);
  if (mapFile === undefined) return undefined;
  const map = parseMap(isInline ? contentOf(mapUrl) : await read(mapFile, LARGEST_MAP_BYTES));
  if (!map) return undefined;

  const parts = 'sections' in map ? map.sections.map((section) => section.map) : [map];
  if (parts.reduce((sum, { sources }) => sum + sources.length, 0) > MOST_SOURCES) return undefined;
  let room = LARGEST_MAP_BYTES;
  for (const part of parts) {
    const prefix = part.sourceRoot ? part.sourceRoot.slice(0, 4096).replace(/\/?$/, '/') : '';
    const [sources, sourcesContent] = [[] as string[], [] as string[]];
    for (const [index, source] of part.sources.entries()) {
      const name = (source ?? '').replace(/\?.*/s, '');
      const file = locate(fileOf(name, paths) ? name : prefix + name, mapFile, paths);
      let text = part.sourcesContent?.[index] ?? undefined;
      if (text === undefined && file !== undefined && paths.localCopy(file).kind !== 'file') {
        text = await read(file, room);
        room -= text?.length ?? 0;
      }
      sources.push(harmlessUrl(file === undefined ? `source:${name}` : urlOf(file, paths), paths));
      // With any text at all, the debugger does not go looking for it.
      sourcesContent.push((text ?? '').replaceAll('sourceMappingURL', 'sourceMappingUrl'));
    }
    Object.assign(part, { version: 3, sourceRoot: undefined, sources, sourcesContent });
  }
  return `data:application/json;base64,${Buffer.from(JSON.stringify({ ...map, version: 3 })).toString('base64')}`;
}

/** The sandbox's file that `reference` means in the file `from`. An address on the web means none. */
function locate(reference: string, from: string, paths: PathMap): string | undefined {
  if (IN_PROJECT.test(reference)) return paths.resolve(reference.replace(IN_PROJECT, ''));
  const file = fileOf(reference, paths);
  if (file === undefined && /^[a-z][\w+.-]*:/i.test(reference)) return undefined;
  return paths.resolve(paths.style.dirname(from), file ?? reference);
}

function contentOf(dataUrl: string): string {
  const start = dataUrl.indexOf(',') + 1;
  const data = dataUrl.slice(start);
  return dataUrl.slice(0, start).endsWith(';base64,')
    ? Buffer.from(data, 'base64').toString()
    : percentDecoded(data);
}

function parseMap(text = ''): z.infer<typeof MapSchema> | undefined {
  if (text.length > LARGEST_MAP_BYTES) return undefined;
  try {
    return MapSchema.parse(JSON.parse(text.replace(/^\uFEFF?(\)\]\}.*)?/, '')));
  } catch {
    return undefined;
  }
}
