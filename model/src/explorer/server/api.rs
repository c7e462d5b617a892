//! What the page asks for. Each request but `open` is `{"link", "action", "value"}`.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};
use strum::VariantArray;

use super::Explorer;
use super::connections::PATIENCE;
use crate::base::error::InputError;
use crate::base::names::pick;
use crate::base::text_file;
use crate::check::{check, fixes};
use crate::explorer::action::Outcome;
use crate::explorer::markup::{self, Diagram};
use crate::explorer::nearest::Goal;
use crate::explorer::verdicts::Panel;
use crate::explorer::{Link, Scene, export};
use crate::spec::Spec;
use crate::trace::{MAX_FILE_MIB, Trace};

type Shared = State<Arc<Explorer>>;

/// One line of JSON, or several from work in the background.
pub(super) struct Lines(Body);

impl From<Value> for Lines {
    fn from(line: Value) -> Self {
        Self(format!("{line}\n").into())
    }
}

impl From<InputError> for Lines {
    /// Bad input is an answer like any other: the page shows it, and nothing has gone wrong.
    fn from(error: InputError) -> Self {
        problem(&error).into()
    }
}

impl IntoResponse for Lines {
    fn into_response(self) -> Response {
        ([(CONTENT_TYPE, "application/x-ndjson")], self.0).into_response()
    }
}

fn problem(error: &InputError) -> Value {
    json!({ "error": error.message(), "help": error.help() })
}

struct Request {
    scene: Scene,
    action: String,
    value: String,
}

async fn bytes(body: Body) -> Result<Bytes, InputError> {
    let read = axum::body::to_bytes(body, (MAX_FILE_MIB << 20) as usize);
    let too_slow = |_| InputError::new("the request did not arrive whole", "try again");
    let read = tokio::time::timeout(3 * PATIENCE, read)
        .await
        .map_err(too_slow)?;
    read.map_err(|_| text_file::too_large(MAX_FILE_MIB))
}

impl Explorer {
    async fn read(&self, body: Body) -> Result<Request, InputError> {
        #[derive(Deserialize)]
        struct Fields {
            link: String,
            action: String,
            value: String,
        }
        let unreadable = |_| InputError::new("the request cannot be read", "reload the page");
        let Fields {
            link,
            action,
            value,
        } = serde_json::from_slice(&bytes(body).await?).map_err(unreadable)?;
        let link = match &link[..] {
            "" => self.start.clone(),
            link => link.parse()?,
        };
        Ok(Request {
            scene: Scene::new(link),
            action,
            value,
        })
    }
}

/// Acts, and answers with the markup for each region of the page, by its id.
pub(super) async fn view(State(explorer): Shared, body: Body) -> Result<Lines, Lines> {
    let request = explorer.read(body).await?;
    let outcome = request.scene.act(&request.action, &request.value);
    let Outcome { link, note } = outcome.map_err(|error| {
        let mut problem = problem(&error);
        problem["options"] = markup::options_after(&request.scene.link.spec, &request.value).into();
        problem
    })?;
    let scene = &Scene::new(link);
    let spec = &scene.link.spec;
    let mut regions = json!({
        "frame": markup::frame(scene, scene.at()).0,
        "moves": markup::moves(scene).0,
    });
    // A long run's diagram is large, and a move along it changes nothing else.
    if request.action != "go" {
        regions["diagram"] = Diagram::new(scene).in_page().0.into();
        regions["misfit"] = markup::misfit(scene).0.into();
        regions["scope"] = markup::verdicts::scope(scene).0.into();
        regions["overrides"] = markup::overrides(spec).0.into();
    }
    let view = json!({
        "link": scene.link.to_string(),
        "note": note,
        "position": { "at": scene.at(), "last": scene.last(), "loopStart": scene.loop_start() },
        "spec": Link::new(spec.clone()).to_string(),
        "origin": spec.describe_origin(),
        "noVerdicts": markup::verdicts::under_way(spec, None).0,
        "settings": markup::settings(spec),
        "regions": regions,
    });
    Ok(view.into())
}

pub(super) async fn verdicts(State(explorer): Shared, body: Body) -> Result<Lines, Lines> {
    let spec = explorer.read(body).await?.scene.link.spec;
    let finished =
        |it: Panel| json!({ "verdicts": it.verdicts, "warnings": it.warnings, "done": true });
    if let Some(panel) = explorer.verdicts.remembered(&spec) {
        return Ok(finished(panel).into());
    }
    Ok(Lines(explorer.checks.clone().stream(
        move |options, send| {
            let so_far = |panel| send(json!({ "verdicts": panel }));
            finished(explorer.verdicts.check(&spec, options, so_far))
        },
    )))
}

pub(super) async fn nearest(State(explorer): Shared, body: Body) -> Result<Lines, Lines> {
    let Request { scene, value, .. } = explorer.read(body).await?;
    let goal = pick(&value, "goal", Goal::VARIANTS)?;
    Ok(Lines(explorer.searches.stream(
        move |options, _| match scene.nearest(goal, &options.budget) {
            Ok(it) => json!({ "link": it.link.to_string(), "note": it.note, "done": true }),
            Err(error) => problem(&error),
        },
    )))
}

pub(super) async fn fixes(State(explorer): Shared, body: Body) -> Result<Lines, Lines> {
    let spec = explorer.read(body).await?.scene.link.spec;
    Ok(Lines(explorer.searches.stream(move |options, _| {
        let found = fixes::find(&spec, &check(&spec, options).properties, options);
        json!({ "fixes": markup::verdicts::fixes(&found).0, "done": true })
    })))
}

/// Takes the bytes of a trace or a spec file, and answers with its link.
pub(super) async fn open(body: Body) -> Result<Lines, Lines> {
    let text = text_file::decode(&bytes(body).await?, MAX_FILE_MIB)?;
    let link = match text.trim_start().chars().next() {
        None => Err(InputError::new(
            "the file is empty",
            "choose a trace or a spec file",
        )),
        Some('{')
            if text
                .lines()
                .next()
                .is_some_and(|it| it.contains("\"begin\"") && it.contains("\"event\"")) =>
        {
            Err(InputError::new(
                "this is a history, not a trace or a spec",
                "open the trace that `skewgate audit --trace-out DIR` saves for it",
            ))
        }
        Some('{') => Trace::decode(&text).map(Link::to_trace),
        Some('<') => Err(InputError::new(
            "this is a page or a picture, not a trace or a spec",
            "open it in the browser itself",
        )),
        Some(_) => Spec::from_file_text(&text, None).map(Link::new),
    };
    let link = link.map_err(|it| InputError::new(it.message_with_line(), it.help()))?;
    Ok(json!({ "link": link.to_string() }).into())
}

pub(super) async fn download(State(explorer): Shared, body: Body) -> Result<Lines, Lines> {
    let Request { scene, value, .. } = explorer.read(body).await?;
    let spec = &scene.link.spec;
    let kind = pick(&value, "file", &["spec", "trace", "diagram", "page"])?;
    if kind != "spec" && scene.misfit().is_some() {
        let message = format!(
            "step {} does not fit the spec, so the file would have only part of the run",
            scene.last() + 1
        );
        return Err(InputError::new(message, "first fit the run to the spec").into());
    }
    // A changed design must not pass for its profile.
    let modified = if *spec == spec.profile.spec() {
        ""
    } else {
        "-modified"
    };
    let (suffix, text) = match kind {
        "spec" => (".toml", spec.to_commented_toml()),
        "trace" => ("-run.itf.json", export::trace(&scene)),
        "diagram" => ("-run.svg", export::diagram(&scene)),
        _ => (
            "-run.html",
            export::page(&scene, &format!("A run of {}", spec.describe_origin()), ""),
        ),
    };
    Ok(json!({ "name": format!("{}{modified}{suffix}", spec.profile), "text": text }).into())
}
