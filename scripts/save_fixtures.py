"""Save one small table and one small graph with the programs that users have, for tests/files/saved.rs.

Needs pandas, polars, pyarrow, SciPy, NetworkX, igraph and openpyxl, with Rscript and soffice on the path.
"""

import decimal
import shutil
import subprocess
import tempfile
from pathlib import Path

import igraph
import networkx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse

OUTPUT_DIRECTORY = Path(__file__).parent.parent / "tests/files/saved"
POINTS = np.array([[0.5, -1.25], [2, 3.75], [-4.5, 100], [7.125, 0], [1.5, 1.5], [-0.75, 12]])
LABELS: dict[str, list[str | None] | list[int | None]] = {
    "words": ["oak", '<b>&"é', None, "red, tall", "oak", "=1+1"],
    "numbers": [1, 10, None, 2, 1, -1],
}
GRAPH = scipy.sparse.csr_array([[0.0, 2, 0], [2, 0, 3], [0, 3, 0]])

R_SCRIPT = """
kind <- commandArgs(TRUE)
name <- function(form, start = "") paste0(start, kind, "-r-", form)
table <- read.csv(paste0(kind, "-polars.csv"), na.strings = "")
write.csv(table, name("csv.csv"))
write.csv2(table, name("csv2.csv"))
write.table(table, name("table.txt"))
write.table(table, name("tabs.tsv"), sep = "\t", qmethod = "double")
write.csv(table$label, name("csv.csv", "labels-"))
write.table(table$label, name("table.txt", "labels-"))
write.csv(as.matrix(unname(table[1:2])), "points-r.csv")
"""


def create_frame(kind: str) -> pd.DataFrame:
    return pd.DataFrame({"x": POINTS[:, 0], "y": POINTS[:, 1], "label": LABELS[kind]})


def save_with_pandas(kind: str) -> None:
    table = create_frame(kind)
    table.to_csv(OUTPUT_DIRECTORY / f"{kind}-pandas.csv")
    table.to_csv(OUTPUT_DIRECTORY / f"{kind}-pandas.csv.gz", index=False)
    table.to_csv(OUTPUT_DIRECTORY / f"{kind}-pandas-utf16.tsv", sep="\t", encoding="utf-16")
    pd.read_csv(OUTPUT_DIRECTORY / f"{kind}-pandas.csv").to_csv(OUTPUT_DIRECTORY / f"{kind}-pandas-twice.csv")
    table["label"].to_csv(OUTPUT_DIRECTORY / f"labels-{kind}-pandas.csv", index=False)
    pd.Series(LABELS[kind]).to_csv(OUTPUT_DIRECTORY / f"labels-{kind}-pandas-unnamed.csv", index=False)
    pd.Series(LABELS[kind]).to_csv(OUTPUT_DIRECTORY / f"labels-{kind}-pandas-index.csv")
    filtered = table.set_axis([0, 2, 3, 7, 8, 9]).astype({"label": "category"})
    filtered.to_parquet(OUTPUT_DIRECTORY / f"{kind}-pandas.parquet")


def save_with_polars(kind: str) -> None:
    table = pl.DataFrame({"x": POINTS[:, 0], "y": POINTS[:, 1], "label": LABELS[kind]})
    table.write_csv(OUTPUT_DIRECTORY / f"{kind}-polars.csv")
    table.write_parquet(OUTPUT_DIRECTORY / f"{kind}-polars.parquet", row_group_size=4)
    table.select("label").write_csv(OUTPUT_DIRECTORY / f"labels-{kind}-polars.csv")
    embedding = pl.Series("embedding", POINTS.astype("f4"))
    table.select(embedding, "label").write_parquet(OUTPUT_DIRECTORY / f"{kind}-polars-array.parquet")


def save_with_spreadsheet(kind: str) -> None:
    """A sheet with a title and an empty row above its table, exported in three ways."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        book = Path(temporary_directory, "book.xlsx")
        with pd.ExcelWriter(book) as writer:
            create_frame(kind).to_excel(writer, index=False, startrow=2)
            sheet = writer.sheets["Sheet1"]
            sheet["A1"] = "Trees, by plot"
            if kind == "words":
                sheet["C9"].data_type = "s"  # text, not a formula
        with_bom = "59,34,76,1,,0,true,true,true,false,false,0,false,true"
        for form, options in {"comma": "44,34,76", "semicolon-bom": with_bom, "utf16": "9,34,65535"}.items():
            export = [
                "--convert-to",
                f"csv:Text - txt - csv (StarCalc):{options}",
                "--outdir",
                temporary_directory,
            ]
            subprocess.run(["soffice", "--headless", *export, book], check=True, capture_output=True)
            shutil.move(book.with_suffix(".csv"), OUTPUT_DIRECTORY / f"{kind}-libreoffice-{form}.csv")


def save_points() -> None:
    table = pd.DataFrame(POINTS)
    table.to_csv(OUTPUT_DIRECTORY / "points-pandas.csv")
    table.to_csv(OUTPUT_DIRECTORY / "points-pandas-no-index.csv", index=False)
    extras = pd.DataFrame({"embedding": list(POINTS), "when": pd.Timestamp("2024-05-01")})
    extras.set_axis(pd.Index([3, 1, 4, 15, 9, 2], name="plot")).to_parquet(
        OUTPUT_DIRECTORY / "points-pandas-lists.parquet", compression="gzip"
    )
    exact = pd.DataFrame({"x": [decimal.Decimal(x) for x in POINTS[:, 0]], "y": POINTS[:, 1].astype("f2")})
    exact.to_parquet(OUTPUT_DIRECTORY / "points-pandas-decimal.parquet")
    np.savetxt(OUTPUT_DIRECTORY / "points-savetxt.txt", POINTS)
    np.save(OUTPUT_DIRECTORY / "points-fortran.npy", np.asfortranarray(POINTS))
    for version, dtype in enumerate([">f8", "<f4", ">f2"], start=1):
        with (OUTPUT_DIRECTORY / f"points-format{version}.npy").open("wb") as file:
            np.lib.format.write_array(file, POINTS.astype(dtype), version=(version, 0))
    np.save(OUTPUT_DIRECTORY / "points-longdouble.npy", POINTS.astype(np.longdouble))
    for dtype in ["?", "u1", ">i2", "<u4", ">i8"]:
        np.save(
            OUTPUT_DIRECTORY / f"whole-{np.dtype(dtype).name}.npy", np.array([[1, 0], [0, 1], [1, 1]], dtype)
        )
    numbers = create_frame("numbers").to_numpy()
    np.savetxt(OUTPUT_DIRECTORY / "numbers-savetxt.txt", numbers, header="x y label")
    np.savetxt(OUTPUT_DIRECTORY / "labels-numbers-savetxt.txt", numbers[:, 2])
    np.save(OUTPUT_DIRECTORY / "labels-numbers-numpy.npy", numbers[:, 2])
    np.save(OUTPUT_DIRECTORY / "labels-words-numpy.npy", np.array([word or "" for word in LABELS["words"]]))


def save_graphs() -> None:
    scipy.sparse.save_npz(OUTPUT_DIRECTORY / "graph-scipy-csr.npz", GRAPH, compressed=False)
    scipy.sparse.save_npz(OUTPUT_DIRECTORY / "graph-scipy-coo.npz", scipy.sparse.coo_array(GRAPH, dtype="i2"))
    wide = GRAPH.tocsc().astype("f4")
    wide.indices, wide.indptr = wide.indices.astype("i8"), wide.indptr.astype("i8")
    scipy.sparse.save_npz(OUTPUT_DIRECTORY / "graph-scipy-csc.npz", wide)
    for symmetry in ["general", "symmetric"]:
        scipy.io.mmwrite(OUTPUT_DIRECTORY / f"graph-scipy-{symmetry}.mtx", GRAPH, symmetry=symmetry)
    network = networkx.from_scipy_sparse_array(GRAPH)
    networkx.write_weighted_edgelist(network, OUTPUT_DIRECTORY / "graph-networkx.txt")
    networkx.to_pandas_edgelist(network).to_csv(OUTPUT_DIRECTORY / "graph-networkx-pandas.csv")
    igraph.Graph.from_networkx(network).write_ncol(str(OUTPUT_DIRECTORY / "graph-igraph.ncol"), names=None)


def save_containers() -> None:
    """Other codecs and containers of the same tables and graph."""
    table = create_frame("words")
    for codec in ["lz4", "brotli"]:
        table.to_parquet(OUTPUT_DIRECTORY / f"words-pandas-{codec}.parquet", compression=codec)
    for extension in ["bz2", "xz"]:
        table.to_csv(OUTPUT_DIRECTORY / f"words-pandas.csv.{extension}", index=False)
    with pa.CompressedOutputStream(str(OUTPUT_DIRECTORY / "words-pandas.csv.zst"), "zstd") as stream:
        stream.write(table.to_csv(index=False).encode())
    table.to_feather(OUTPUT_DIRECTORY / "words-pandas.feather")
    create_frame("numbers").to_excel(OUTPUT_DIRECTORY / "numbers-pandas.xlsx", startrow=2)
    table.to_csv(OUTPUT_DIRECTORY / "bad-archive.tar.gz")

    scipy.sparse.save_npz(OUTPUT_DIRECTORY / "graph-scipy-dia.npz", GRAPH.todia())
    scipy.sparse.save_npz(OUTPUT_DIRECTORY / "graph-scipy-bsr.npz", GRAPH.tobsr(blocksize=(1, 3)))
    scipy.io.mmwrite(OUTPUT_DIRECTORY / "graph-scipy-dense.mtx", GRAPH.toarray())
    np.save(OUTPUT_DIRECTORY / "graph-numpy-dense.npy", GRAPH.toarray())
    network = networkx.from_scipy_sparse_array(GRAPH)
    networkx.write_edgelist(network, OUTPUT_DIRECTORY / "graph-networkx-default.txt")
    networkx.write_gml(network, OUTPUT_DIRECTORY / "bad-gml.gml")


def save_arrow_types() -> None:
    """Unusual column types, and vectors with the schema of Spark ML's VectorUDT."""
    days = pd.date_range("2024-05-01", periods=2, tz="UTC")
    columns = {
        "x": [0.5, 1.5],
        "label": pa.array([2**64 - 2, 2**64 - 1], pa.uint64()),
        "key": pa.array([10**37 + 1, 10**37 + 2], pa.decimal128(38, 0)),
        "nested": [[[1, 2]], [[3], [4, 5]]],
        "uuid": pa.array([number.to_bytes(16) for number in [1, 2]], pa.uuid()),
        "day": days.date,
        "time": days,
    }
    pq.write_table(pa.table(columns), OUTPUT_DIRECTORY / "types-pyarrow.parquet")
    plain = pa.table({"x": [0.5, 1.5]}, metadata={"dremio.version": "3"})
    pq.write_table(plain, OUTPUT_DIRECTORY / "dremio-plain.parquet", use_dictionary=False)
    vectors = [
        {"type": 1, "size": None, "indices": None, "values": list(row)}
        if row.all()
        else {"type": 0, "size": 2, "indices": list(row.nonzero()[0]), "values": list(row[row != 0])}
        for row in POINTS
    ]
    fields = {
        "type": pa.int8(),
        "size": pa.int32(),
        "indices": pa.list_(pa.int32()),
        "values": pa.list_(pa.float64()),
    }
    features = pa.array(vectors, pa.struct(fields))
    pq.write_table(pa.table({"features": features}), OUTPUT_DIRECTORY / "points-vectors.parquet")


def save_bad_files() -> None:
    np.save(OUTPUT_DIRECTORY / "bad-objects.npy", create_frame("words").to_numpy())
    pl.DataFrame({"embedding": [[1.0, 2.0], [3.0]]}).write_parquet(OUTPUT_DIRECTORY / "bad-ragged.parquet")
    pl.DataFrame({"x": [1.0, None]}).write_parquet(OUTPUT_DIRECTORY / "bad-null.parquet")
    outside = GRAPH.copy()
    outside.indices[-1] = 3
    scipy.sparse.save_npz(OUTPUT_DIRECTORY / "bad-index.npz", outside)


def main() -> None:
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    for kind in LABELS:
        save_with_pandas(kind)
        save_with_polars(kind)
        save_with_spreadsheet(kind)
        subprocess.run(["Rscript", "-", kind], input=R_SCRIPT, text=True, cwd=OUTPUT_DIRECTORY, check=True)
    save_points()
    save_graphs()
    save_containers()
    save_arrow_types()
    save_bad_files()


if __name__ == "__main__":
    main()
