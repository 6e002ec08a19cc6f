// What the app manifest adds: recipes, and paths that signal an agent.
import { runRecipe } from "../../manifest/recipes.ts";
import type { Admission } from "../admission.ts";
import { jsonOrText, readText } from "./body.ts";
import { agentTarget } from "./detached.ts";
import type { HttpApiOptions } from "./options.ts";
import { hasCode, Refusal } from "./refusal.ts";
import { type Methods, ok, type Routes } from "./router.ts";
import { errorOf } from "./sessions/view.ts";

export function recipeRoutes({ control, manifest }: HttpApiOptions, admission: Admission): Routes {
  const recipes = () => manifest()?.recipes ?? [];
  return {
    "/recipes": {
      GET: async () =>
        ok({
          recipes: recipes().map(({ name, agent, schedule, description }) => ({ name, agent, schedule, description })),
        }),
    },

    "/recipes/*/run": {
      async POST({ param }) {
        const recipe = recipes().find(({ name }) => name === param);
        if (!recipe) throw new Refusal(404, `The recipe ${param} was not found. GET /recipes lists them.`);
        const run = await admission.withSlot(() => runRecipe(control, recipe, "rest"));
        const error = errorOf(run);
        if (error !== null) throw new Refusal(500, error, { fields: { session_id: run.id } });
        return { status: 201, body: { session_id: run.id } };
      },
    },
  };
}

export function manifestRoute({ control, manifest }: HttpApiOptions, requested: string): Methods | undefined {
  const route = manifest()?.routes.find(({ path }) => path === requested || encodeURI(path) === requested);
  if (!route) return undefined;
  const { path, agent, signal } = route;
  return {
    async POST({ request }) {
      const text = await readText(request);
      const message = { name: signal, payload: text === "" ? null : jsonOrText(text), from: { route: path } };
      try {
        const { delivered } = await control.send({ target: agentTarget(agent), ...message });
        return { status: 202, body: { delivered, agent, signal, receipt: { delivered } } };
      } catch (error) {
        if (hasCode(error, "NOT_FOUND")) throw new Refusal(404, error.message, { fields: { delivered: false } });
        throw error;
      }
    },
  };
}
