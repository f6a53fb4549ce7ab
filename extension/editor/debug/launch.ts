// What a launch configuration of the type `sandpiper` says.
import * as z from 'zod';
import { SandpiperError } from '../../sandbox/errors';
import { firstIssue } from '../../sandbox/stored';

const word = z.string().min(1);
const words = z.array(z.string());

const LaunchSchema = z.looseObject({
  name: z.string(),
  request: z.literal('launch'),
  sandbox: word.optional(),
  runtime: z.enum(['node', 'python']).optional(),
  adapter: z.tuple([word], z.string()).optional(),
  program: word.optional(),
  args: words.optional(),
  cwd: z.string().optional(),
  stopOnEntry: z.boolean().optional(),
  noDebug: z.boolean().optional(),
  // An adapter of the user's may want another form, such as a list.
  env: z.unknown().optional(),
  python: word.optional(),
  module: word.optional(),
  runtimeExecutable: word.optional(),
  runtimeArgs: words.optional(),
  autoAttachChildProcesses: z.boolean().optional(),
  sourceMaps: z.boolean().optional(),
  skipFiles: words.optional(),
});

export type Launch = z.infer<typeof LaunchSchema>;
export type Runtime = NonNullable<Launch['runtime']>;

/** `null` is how a launch configuration leaves a variable out. */
export const VariablesSchema = z
  .record(z.string(), z.string().nullable())
  .nullish()
  .transform((variables) =>
    Object.fromEntries(
      Object.entries(variables ?? {}).filter((entry): entry is [string, string] => entry[1] !== null),
    ),
  );

export function runtimeOfFile(file: string): Runtime | undefined {
  if (/\.([cm]?[jt]s)$/i.test(file)) return 'node';
  return /\.pyw?$/i.test(file) ? 'python' : undefined;
}

/** Unless it names an adapter, the result has a runtime, and something for that to run. */
export function parseLaunch(configuration: unknown): Launch {
  const launch = checked(LaunchSchema, configuration);
  if (launch.adapter) {
    if (launch.runtime) throw mistake('give "runtime" or "adapter", not both');
    return launch;
  }
  const { program, module, runtimeExecutable, runtimeArgs, python } = launch;
  const runtime =
    launch.runtime ??
    ((module ?? python)
      ? 'python'
      : (runtimeExecutable ?? runtimeArgs)
        ? 'node'
        : runtimeOfFile(program ?? ''));
  if (!runtime) throw mistake('give a Node or Python file as "program", or set "runtime" or "adapter"');
  if (!(program ?? (runtime === 'python' ? module : (runtimeExecutable ?? runtimeArgs))))
    throw mistake('give the file to run as "program"');
  return { ...launch, ...checked(z.object({ env: VariablesSchema }), launch), runtime };
}

function checked<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw mistake(firstIssue(result.error));
}

function mistake(text: string): SandpiperError {
  return new SandpiperError('usage', `Correct this configuration in launch.json: ${text}.`);
}
