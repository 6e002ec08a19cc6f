import type { ActorView, Control, Until } from "../control/control.ts";
import type { Recipe } from "./manifest.ts";

/** Starts one run of a recipe, as a session. */
export const runRecipe = (control: Control, recipe: Recipe, until: Until): Promise<ActorView> =>
  control.start({ code: { file: recipe.file }, input: recipe.input, model: recipe.model, session: {}, until });
