// Joins an image's own metadata with the folder's file, by the specification's rules. The file comes last.
import {
  describeLeftOut,
  interpret,
  isObject,
  nothingLeftOut,
} from '../../../client/dev-container/interpret';
import { MOST_PORTS, STAGES, type Settings } from '../../../client/dev-container/model';
import { withContainerVariables } from '../../../client/dev-container/variables';
import type { PreparedImage } from '../../../sandbox/images';

const METADATA_LABEL = 'devcontainer.metadata';
/** What both engines give a container whose image names none. */
const USUAL_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

export function mergeSettings(own: Settings, image: PreparedImage, folder: string) {
  const { layers: inherited, notes } = metadataOf(image, folder);
  const layers = [...inherited, own];
  const fill = (given: Record<string, string | null>[], from: Record<string, string>) =>
    Object.fromEntries(
      given
        .flatMap((variables) => Object.entries(variables))
        .map(([name, value]) => [name, withContainerVariables(value ?? '', from)]),
    );
  const inImage = { PATH: USUAL_PATH, ...image.variables };
  const containerEnv = fill(
    layers.map((layer) => layer.containerEnv),
    inImage,
  );
  const inContainer = { ...inImage, ...containerEnv };
  const last = (key: 'remoteUser' | 'containerUser') => layers.findLast((layer) => layer[key])?.[key];
  const steps = STAGES.flatMap((stage) =>
    layers.flatMap((layer) => layer.steps.filter((step) => step.stage === stage)),
  );
  return {
    // The entry point is not run, so nothing would be left for a different containerUser to do.
    user: last('remoteUser') ?? last('containerUser'),
    variables: {
      ...containerEnv,
      ...fill(
        layers.map((layer) => layer.remoteEnv),
        inContainer,
      ),
    },
    ports: [...new Set(layers.toReversed().flatMap((layer) => layer.ports))].slice(0, MOST_PORTS),
    steps: steps.map(({ stage, commands }) => ({
      stage,
      commands: commands.map(({ label, argv }) => ({
        label,
        argv: argv.map((word) => withContainerVariables(word, inContainer)),
      })),
    })),
    notes,
  };
}

function metadataOf({ labels }: PreparedImage, folder: string): { layers: Settings[]; notes: string[] } {
  const leftOut = nothingLeftOut();
  try {
    const entries = [JSON.parse(labels[METADATA_LABEL] ?? '[]') as unknown].flat().filter(isObject);
    const layers = entries.map((entry) => interpret(entry, folder, leftOut).settings);
    return { layers, notes: describeLeftOut("the image's metadata", leftOut) };
  } catch {
    return {
      layers: [],
      notes: [`The image's label ${METADATA_LABEL} makes no sense, and was passed over.`],
    };
  }
}
