// What a provider is told of the image that a folder describes. None of it is trusted.

export interface Build {
  /** The Dockerfile's path in the folder, for messages. */
  file: string;
  text: string;
  /** A copy of the context, which holds only what sync would send. */
  context: string;
  /** A folder outside the context that the provider may write to. Both are removed afterwards. */
  scratch: string;
  args: Record<string, string>;
  target?: string;
  /** The same for every build from one folder. */
  key: string;
}

export type ImageSource = { image: string } | Build;

export interface PreparedImage {
  name: string;
  variables: Record<string, string>;
  labels: Record<string, string>;
}

export interface ImageChoice {
  /** The name of a prepared image. It replaces the one in the sandbox's options. */
  image: string;
  /** Who everything runs as. By default, the image's user. */
  user?: string;
}
