//! `graphband graph`: exports a graph's matrix.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::json;

use super::console::Console;
use super::dataset_args::ScalingArgs;
use super::format::{escape_controls, format_count, format_quantity};
use super::graph_args::LaplacianArgs;
use super::graph_source::{GraphSource, GraphSourceArgs};
use super::parse::choice;
use super::report::{PhaseTimer, print_graph_report};
use crate::choice::Choice as _;
use crate::error::{bail, ensure};
use crate::graph::DEFAULT_NEIGHBOR_COUNT;
use crate::io::{
    Annotations, ExportedMatrix, GraphFile, ReadOptions, StringColumn, Wanted, write_edge_stream,
};
use crate::{
    Error, GraphKind, GraphOptions, Laplacian, Matrix, NeighborMatrix, OperatorKind, Purpose, Radius, Summary,
};

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum MatrixChoice {
    Adjacency,
    Laplacian,
    Distances,
}

#[derive(Clone, Copy, strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum GraphUser {
    Bandwidth,
    Predict,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphband graph points.csv --sigma 0.1 -o graph.npz
  graphband graph points.csv --knn 10 --matrix laplacian --laplacian normalized -o laplacian.mtx")]
pub struct ExportArgs {
    /// The weights W (scaled as the Laplacian is), L, or each row's distances to its --knn nearest
    #[arg(long, default_value = "adjacency", value_parser = choice::<MatrixChoice>())]
    matrix: MatrixChoice,
    /// Write the graph that this command builds from the same options
    #[arg(long, value_name = "COMMAND", value_parser = choice::<GraphUser>())]
    same_as: Option<GraphUser>,
    /// A matrix (.npz, .mtx, .metis) or an edge list (.tsv, .tsv.gz, .parquet, or - for standard output)
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    source: GraphSourceArgs,
    #[command(flatten)]
    laplacian: LaplacianArgs,
    #[command(flatten)]
    scaling: ScalingArgs,
}

pub fn run(args: ExportArgs, console: &Console) -> anyhow::Result<()> {
    let file =
        (args.output != *"-").then(|| GraphFile::new(&args.output, &args.source.paths())).transpose()?;
    let is_symmetric = args.matrix != MatrixChoice::Laplacian
        || args.laplacian.laplacian != crate::LaplacianKind::RandomWalk;
    anyhow::ensure!(
        is_symmetric
            || args.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz")),
        "the random-walk Laplacian is not symmetric, and only .npz holds both triangles; write a .npz file"
    );
    // Text edge lists identify points by row number. The nodes of an imported graph always keep their ids.
    let is_parquet =
        args.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("parquet"));
    let passthrough = is_parquet || args.source.input.points.is_none();
    let options = ReadOptions { passthrough, ..args.source.input.options(Wanted::Nothing) };
    let (source, annotations, mut timer) = read_source(&args, options, console)?;
    let graph;
    let (rows, summary): (Box<dyn ExportedMatrix>, _) = if args.matrix == MatrixChoice::Distances {
        compute_distances(source)?
    } else {
        graph = build_graph(source, args.same_as, console)?.with_kind(args.laplacian.laplacian)?;
        let matrix =
            if args.matrix == MatrixChoice::Laplacian { Matrix::Laplacian } else { Matrix::Adjacency };
        (Box::new(graph.matrix(matrix)?), graph.summary().clone())
    };
    timer.build = timer.lap();
    let ids = find_ids(&annotations, console);
    let isolated = summary.isolated;
    if !file.as_ref().is_none_or(GraphFile::is_edge_list) {
        if ids.is_some() {
            console.note("this format numbers the nodes and cannot hold their ids; an edge list keeps them");
        }
    } else if isolated > 0 {
        let nodes = format_quantity(isolated, "isolated node");
        console
            .note(format_args!("an edge list cannot hold the {nodes}; .npz, .mtx and .metis keep all nodes"));
    }
    let Some(file) = file else {
        let result = write_edge_stream(&*rows, ids, &mut std::io::stdout());
        return Ok(result.map_err(|cause| Error::File { path: "standard output".into(), cause })?);
    };
    file.write(&*rows, ids)?;
    timer.write = timer.lap();

    let matrix = args.matrix.name();
    let nonzeros = rows.nonzeros();
    let path = args.output.display();
    let text = format!("wrote the {matrix} matrix, with {} nonzeros, to {path}", format_count(nonzeros));
    let results = json!({ "matrix": matrix, "laplacian": args.laplacian.laplacian, "nonzeros": nonzeros });
    print_graph_report(console, &summary, &annotations, &timer, results, escape_controls(&text))
}

/// For the graph of `predict`, the points are preprocessed as there, which can depend on the labels.
fn read_source(
    args: &ExportArgs,
    options: ReadOptions,
    console: &Console,
) -> crate::Result<(GraphSource, Annotations, PhaseTimer)> {
    if args.source.is_imported() || !matches!(args.same_as, Some(GraphUser::Predict)) {
        ensure!(
            !args.scaling.is_given(),
            Option,
            "--scaling and --categorical require POINTS and --same-as predict"
        );
        return args.source.read(&options, console);
    }
    let options = ReadOptions { wanted: Wanted::SomeClasses, ..options };
    let (dataset, annotations, timer) = args.scaling.read_dataset(&args.source, options, false, console)?;
    let Some(points) = dataset.embed(annotations.labels.as_ref(), console.seed)? else {
        bail!(Option, "a POINTS file is required")
    };
    Ok((GraphSource::Points(points.to_owned_points(), args.source.graph_args.options()?), annotations, timer))
}

fn build_graph(source: GraphSource, user: Option<GraphUser>, console: &Console) -> crate::Result<Laplacian> {
    let (GraphSource::Points(points, options), Some(user)) = (&source, user) else {
        return source.into_laplacian(Purpose::Export, console);
    };
    let purpose = match user {
        GraphUser::Bandwidth => Purpose::Spectrum,
        GraphUser::Predict => Purpose::Learn,
    };
    let graph = options.laplacian(points, purpose)?;
    if graph.summary().operator != OperatorKind::Grid {
        return Ok(graph);
    }
    // The grid stores no edges, so the same complete graph is built with them.
    let complete = GraphOptions {
        sigma: graph.summary().sigma,
        radius: Some(Radius::Infinite),
        operator: OperatorKind::Auto,
        ..*options
    };
    complete.laplacian(points, Purpose::Export)
}

/// The directed matrix of distances. Its summary counts each entry as an edge.
fn compute_distances<'a>(source: GraphSource) -> crate::Result<(Box<dyn ExportedMatrix + 'a>, Summary)> {
    let (points, options) = match source {
        GraphSource::Points(points, options) if !options.requests_gaussian() => (points, options),
        _ => bail!(
            Option,
            "--matrix distances requires POINTS, and conflicts with --sigma, --radius and --weights"
        ),
    };
    let k = options.knn.unwrap_or(DEFAULT_NEIGHBOR_COUNT.min(points.len() - 1).max(1));
    let matrix = NeighborMatrix::from_points(&points, k, options.neighbors)?;
    let mut summary = Summary::new(points.len(), GraphKind::Knn, OperatorKind::Csr);
    summary.d = Some(points.kernel_dim());
    summary.k = Some(k);
    summary.recall = matrix.recall;
    summary.edges = matrix.indices.len() as u64;
    (summary.components, summary.isolated) = matrix.count_components();
    Ok((Box::new(matrix.to_sprs()), summary))
}

/// The column `id`, unless it equals the row numbers or has duplicates.
fn find_ids<'a>(annotations: &'a Annotations, console: &Console) -> Option<&'a StringColumn> {
    let (_, ids) = annotations.passthrough.iter().find(|(name, _)| name.eq_ignore_ascii_case("id"))?;
    if ids.iter().enumerate().all(|(row, id)| id == row.to_string()) {
        return None;
    }
    let is_unique = HashSet::<&str>::from_iter(ids.iter()).len() == ids.iter().len();
    if !is_unique {
        console.note("the column \"id\" has duplicates, so the nodes are numbered by row");
    }
    is_unique.then_some(ids)
}
