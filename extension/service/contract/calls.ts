// A call is declared once, with the schemas of its arguments. The server checks against them, because a client
// may be of another version, and the client's types are derived from them.
import * as z from 'zod';
import type { Client } from './client';
import type { Task } from './task';

export const text = z.string();
export const texts = z.array(text);
export const flag = z.boolean();
export const variables = z.record(text, text);

type Schemas = readonly [] | readonly [z.ZodType, ...z.ZodType[]];
type Given<S extends Schemas> = z.input<z.ZodTuple<S, null>>;
type Checked<S extends Schemas> = z.output<z.ZodTuple<S, null>>;

export interface Call<Args extends unknown[] = never, Result = unknown> {
  readonly schema: z.ZodType<unknown[]>;
  readonly run: (args: unknown[], client: Client) => unknown;
  /** A window makes it by itself, so it says nothing of where the user is. */
  readonly background?: boolean;
  /** How a client sees it. Only the type exists. */
  readonly signature?: (...args: Args) => Result;
}

export function call<const S extends Schemas, Result>(
  schemas: S,
  run: (args: Checked<S>, client: Client) => Result,
  options?: Pick<Call, 'background'>,
): Call<[...Given<S>], Awaited<Result>> {
  return { ...options, schema: tupleOf(schemas), run: (args, client) => run(args as Checked<S>, client) };
}

/** A call with progress, which can be cancelled. A client passes its id for the task as one more argument. */
export function slowCall<const S extends Schemas, Result>(
  schemas: S,
  run: (args: Checked<S>, task: Task, client: Client) => Promise<Result>,
): Call<[...Given<S>, task?: string], Result> {
  return {
    schema: tupleOf([...schemas, text.optional()]),
    run: (args, client) =>
      client.runTask(args[schemas.length] as string | undefined, (task) =>
        run(args as Checked<S>, task, client),
      ),
  };
}

function tupleOf(schemas: readonly z.ZodType[]): z.ZodType<unknown[]> {
  return z.tuple(schemas as [z.ZodType]);
}

/** Declared calls as plain functions. */
export type Signatures<Calls> = {
  [Name in keyof Calls]: Calls[Name] extends Call<infer Args, infer Result>
    ? (...args: Args) => Result
    : never;
};
