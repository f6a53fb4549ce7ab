/** [REGISTRY[:PORT]/]PATH[:TAG][@DIGEST] */
const NAME = /^(?!.*\.\.)([a-z\d][a-z\d.-]*:\d+\/)?[a-z\d][\w./-]*(:\w[\w.-]*)?(@[a-z\d]+:[a-f\d]+)?$/i;

/** Podman reads these from this computer. Some look like a name and a tag: dir:etc is the folder /etc. */
const TRANSPORT =
  /^(atomic|containers-storage|dir|docker-archive|docker-daemon|oci|oci-archive|ostree|sif|tarball):/i;

/** Whether it can only mean an image in a registry, or in the engine's store. */
export function isImageName(text: string): boolean {
  return text.length <= 500 && NAME.test(text) && !TRANSPORT.test(text);
}
