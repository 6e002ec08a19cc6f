import { deserialize, serialize } from "@ungap/structured-clone";

export function structuredClone<T>(value: T): T {
  try {
    return deserialize(serialize(value)) as T;
  } catch (error) {
    const refused = error instanceof TypeError && error.message.startsWith("unable to serialize");
    throw refused ? new DOMException(error.message, "DataCloneError") : error;
  }
}
