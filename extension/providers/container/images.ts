// The images that `auto` offers. A folder only says which tools it needs, and never names the image.
import type { Tool } from '../../sandbox/tools';

/** The language images are built on buildpack-deps, which has these. */
const BASE: Tool[] = ['cc', 'make', 'git'];

/** Docker's official images. Of two that suit a folder equally, the earlier is taken. */
const IMAGES: Record<string, readonly Tool[]> = {
  'docker.io/library/buildpack-deps:bookworm': BASE,
  'docker.io/library/python:3': ['python', 'pip', ...BASE],
  'docker.io/library/node:22': ['node', 'npm', 'yarn', 'python', ...BASE],
  'docker.io/library/golang:1': ['go', ...BASE],
  'docker.io/library/rust:1': ['cargo', ...BASE],
  'docker.io/library/ruby:3': ['ruby', ...BASE],
  'docker.io/library/maven:3': ['java', 'maven', 'git'],
  'docker.io/library/php:8': ['php', 'cc', 'make'],
};

/** The one with the most of these tools. */
export function imageFor(tools: readonly Tool[]): string {
  const score = (image: string) => tools.filter((tool) => IMAGES[image]?.includes(tool)).length;
  return Object.keys(IMAGES).reduce((best, image) => (score(image) > score(best) ? image : best));
}

/** Undefined for an image of the user's own choice. */
export function toolsOf(image: string): readonly Tool[] | undefined {
  return Object.entries(IMAGES).find(([name]) => name === image)?.[1];
}
