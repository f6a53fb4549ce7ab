import * as z from 'zod';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import type { Operation } from '../../sandbox/provider';
import { byteSize, count } from '../../sandbox/text';
import type { Engine } from './engine';

const ImageConfig = z.object({
  Env: z.array(z.string()).nullish(),
  Labels: z.record(z.string(), z.string()).nullish(),
});

/** Undefined if the engine does not have the image. */
function printConfig(engine: Engine, image: string, signal: AbortSignal): Promise<string | undefined> {
  const args = ['image', 'inspect', '--format', '{{json .Config}}', image];
  return engine.run('find the image', args, { signal }).catch(() => undefined);
}

export async function hasImage(engine: Engine, image: string, signal: AbortSignal): Promise<boolean> {
  return (await printConfig(engine, image, signal)) !== undefined;
}

/** Pulls the image if it is missing, and returns what it declares. */
export async function fetchImage(engine: Engine, image: string, operation: Operation) {
  let printed = await printConfig(engine, image, operation.signal);
  if (printed === undefined) {
    await pull(engine, image, operation);
    printed = await printConfig(engine, image, operation.signal);
  }
  operation.signal.throwIfAborted();
  const { Env, Labels } = parseConfig(engine, image, printed);
  const variables = (Env ?? []).map((entry) => {
    const at = entry.indexOf('=');
    if (at >= 0) return [entry.slice(0, at), entry.slice(at + 1)] as const;
    throw new SandpiperError(
      'refused',
      `${image} declares the variable ${JSON.stringify(entry)} without a value, ` +
        "which the engine could fill in from this computer's. Use another image.",
    );
  });
  return { variables: Object.fromEntries(variables), labels: Labels ?? {} };
}

function parseConfig(engine: Engine, image: string, printed = '') {
  try {
    return ImageConfig.parse(JSON.parse(printed) ?? {});
  } catch (cause) {
    const remedy = `Check that "${engine.name} image inspect" works on it.`;
    throw new SandpiperError('damaged', `${engine.label} cannot describe ${image}. ${remedy}`, { cause });
  }
}

export async function pull(engine: Engine, image: string, operation: Operation, flags: string[] = []) {
  const { signal } = operation;
  const layers = new PullProgress();
  const startedAt = Date.now();
  const report = () => {
    const seconds = Math.round((Date.now() - startedAt) / 1000);
    const facts = [layers.text, seconds > 0 && `${seconds} s`].filter(Boolean).join(', ');
    operation.progress(`Pulling ${image}${facts && ` (${facts})`}`);
  };
  const log = (line: string) => {
    const before = layers.text;
    if (!layers.read(line) && !line.startsWith('Copying config')) operation.log(line);
    else if (before === '') report();
  };
  report();
  const timer = setInterval(report, 500);
  try {
    await engine.runOnTerminal(`pull ${image}`, ['pull', ...flags, image], { signal, log });
  } catch (cause) {
    if (signal.aborted) throw cause;
    const remedy = `Check its name, and that "${engine.name} pull" can reach it.`;
    throw new SandpiperError('not-found', `${messageOf(cause)} ${remedy}`, { cause });
  } finally {
    clearInterval(timer);
  }
}

const UNITS: Record<string, number> = {
  b: 1,
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
};
const SIZES = /([\d.]+) ?([kmg]?i?b) ?\/ ?([\d.]+) ?([kmg]?i?b)\b/i;

/** Adds up the bars that an engine draws. A layer's size is known only once its download has begun. */
export class PullProgress {
  private readonly layers = new Map<string, { done: boolean; bytes: number; size: number }>();

  /** Returns whether the line was about a layer. */
  read(line: string): boolean {
    const id = /^(?:Copying blob (?:sha256:)?)?([a-f\d]{12})/.exec(line)?.[1];
    if (id === undefined) return false;
    const layer = this.layers.get(id) ?? { done: false, bytes: 0, size: 0 };
    this.layers.set(id, layer);
    const [, part, partUnit = '', whole, wholeUnit = ''] = SIZES.exec(line) ?? [];
    if (whole && !line.includes('Extracting')) {
      layer.bytes = Number(part) * (UNITS[partUnit.toLowerCase()] ?? 0);
      layer.size = Number(whole) * (UNITS[wholeUnit.toLowerCase()] ?? 0);
    }
    layer.done ||= /Pull complete|Already exists|done|skipped/.test(line);
    if (layer.done || /Download complete|Extracting/.test(line)) layer.bytes = layer.size;
    return true;
  }

  get text(): string {
    const layers = [...this.layers.values()];
    if (layers.length === 0) return '';
    const done = layers.filter((layer) => layer.done).length;
    const sum = (what: 'bytes' | 'size') => layers.reduce((total, layer) => total + layer[what], 0);
    const isWhole = layers.every(({ done, size }) => done || size > 0);
    const bytes =
      sum('size') > 0 ? `, ${byteSize(sum('bytes'))}${isWhole ? ` of ${byteSize(sum('size'))}` : ''}` : '';
    return `${done > 0 ? `${done} of ` : ''}${count(layers.length, 'layer')}${bytes}`;
  }
}
