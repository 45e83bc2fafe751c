"""One sample of six sequences, written out in every text format. Its root is the record ``anc``."""

import exactgt as gt

TREE = gt.Genetree.from_paths([(0,), (2, 0), (3, 2, 0), (4, 1, 0)], [1, 2, 1, 2])
RECORDS = {
    "anc": "ACGTACGTACGT",
    "Ann": "ACGTACGTACGT",
    "Bob": "ATGTACGTACGT",
    "Cyd": "ATGTACGTACGT",
    "Dee": "ATGTACGTACAT",
    "Eve": "GCGTACGTACGC",
    "Fay": "GCGTACGTACGC",
}
VCF_HEADER = (
    '##fileformat=VCFv4.2\n##INFO=<ID=AA,Number=1,Type=String,Description="Ancestral allele">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
)


def vcf(samples, *records, contig="mt"):
    """Each record is ``POS REF ALT INFO GENOTYPE...``."""
    lines = [VCF_HEADER + "\t".join(samples.split())]
    for position, reference, other, info, *genotypes in map(str.split, records):
        lines.append(
            "\t".join([contig, position, ".", reference, other, ".", "PASS", info, "GT", *genotypes])
        )
    return "\n".join(lines) + "\n"


def each(pattern, start=0, end=12):
    return "".join(pattern.format(name=name, bases=bases[start:end]) for name, bases in RECORDS.items())


NEXUS = "#NEXUS\n[a [nested] comment; it's here]\n"
NEXUS += "BEGIN DATA;\nDIMENSIONS NTAX=7 NCHAR=12;\nFORMAT {};\nMATRIX\n{};\nEND;\n"

# These need --ancestor anc.
WITH_ANCESTOR = {
    "fasta": each(">{name} from the field\n{bases}\n"),
    "fasta, wrapped": "".join(f">{n}\n{b[:5]} {b[5:10]}\n{b[10:]}\n" for n, b in RECORDS.items()),
    "phylip, relaxed": " 7 12\n" + each("{name} {bases}\n"),
    "phylip, strict": " 7 12\n" + each("{name:<10}{bases}\n").replace("Bob       ", "Bob B. Lee"),
    "phylip, interleaved": "7 12\n" + each("{name:<10}{bases}\n", 0, 6) + "\n" + each("{bases}\n", 6),
    "phylip, names repeated": "7 12\n" + each("{name} {bases}\n", 0, 6) + each("{name} {bases}\n", 6),
    "phylip, sequential": "7 12\n" + "".join(f"{n} {b[:7]}\n{b[7:]}\n" for n, b in RECORDS.items()),
    "phylip, names above": "7 12\n" + each("{name}\n{bases}\n"),
    "nexus": NEXUS.format("DATATYPE=DNA MISSING=? GAP=-", each("'{name}' {bases} [12]\n")),
    "nexus, interleaved": NEXUS.format(
        "INTERLEAVE", each("{name} {bases}\n", 0, 6) + each("{name} {bases}\n", 6)
    ),
    "csv of sequences": "id,sequence\n" + each("{name},{bases}\n"),
    "names and sequences": each("{name}  {bases}\n"),
    "csv with dots": "haplotype,1,2,11,12,count\nanc,A,C,G,T,0\nH1,.,.,.,.,1\nH2,.,T,.,.,2\nH3,.,T,A,.,1\n"
    "H4,G,.,.,C,2\n",
    "tsv, counts second": "name\tn\tvariants\nanc\t\tACGT\nH1\t1\t....\nH2\t2\t.T..\nH3\t1\t.TA.\n"
    "H4\t2\tG..C\n",
    "vcf, haploid": vcf(
        "anc a b c d e f",
        "1 A G . 0 0 0 0 0 1 1",
        "2 T C . 1 1 0 0 0 1 1",
        "11 G A . 0 0 0 0 1 0 0",
        "12 T C . 0 0 0 0 0 1 1",
    ),
}
ROOTED = {
    "tree": "1 : 0\n2 : 2 0\n1 : 3 2 0\n2 : 4 1 0\n",
    "tree, repeated rows": "# six\n1 : 0\n1 : 2 0\n1 : 3 2 0 # one\n2 : 4 1 0\n1 : 2 0\n",
    "ptree": "/* six\nsequences */\n0 1\n2 0 2\n3 2 0 1 /* rare */\n4 1 0 2\n",
    "ptree, bare": "0 1\n2 0 2\n3 2 0 1\n4 1 0 2\n",
    "matrix, counts": "0 0 0 0 1\n0 1 0 0 2\n0 1 1 0 1\n1 0 0 1 2\n",
    "matrix, counts first": "1 0 0 0 0\n2 0 1 0 0\n1 0 1 1 0\n2 1 0 0 1\n",
    "matrix, spaced": "0 0 0 0\n0 1 0 0\n0 1 0 0\n0 1 1 0\n1 0 0 1\n1 0 0 1\n",
    "matrix, unspaced": "0000\n0100\n0100\n0110\n1001\n1001\n",
    "matrix, unspaced with counts": "0000 1\n0100 2\n0110 1\n1001 1\n1001 1\n",
    "matrix, counts of one": "0000 1\n0100 1\n0100 1\n0110 1\n1001 1\n1001 1\n",
    "matrix, positions": "0.0 0.1 0.5 0.9\n0000\n0100\n0100\n0110\n1001\n1001\n",
    "matrix, positions and counts": "1 2 11 12\n0 0 0 0 1\n0 1 0 0 2\n0 1 1 0 1\n1 0 0 1 2\n",
    "matrix of floats": "0.0,0.0,0.0,0.0,1.0\n0.0,1.0,0.0,0.0,2.0\n0.0,1.0,1.0,0.0,1.0\n"
    "1.0,0.0,0.0,1.0,2.0\n",
    "csv of 0 and 1": "name,s1,s2,s3,s4,n\nA,0,0,0,0,1\nB,0,1,0,0,2\nC,0,1,1,0,1\nD,1,0,0,1,2\n"
    "Total,1,2,1,1,6\n",
    "csv from R": '"s1","s2","s3","s4","freq"\n"1",0,0,0,0,1\n"2",0,1,0,0,2\n"3",0,1,1,0,1\n"4",1,0,0,1,2\n',
    "csv of patterns": "haplotype,count\n0000,1\n0100,2\n0110,1\n1001,2\n",
    "ms": "ms 6 1 -t 2\n1 2 3\n\n//\nsegsites: 4\npositions: 0.1 0.2 0.2 0.9\n"
    "0000\n0100\n0100\n0110\n1001\n1001\n",
    "vcf, phased": vcf(
        "x y z",
        "1 A G AA=A 0|0 0|0 1|1",
        "2 T C AA=c||| 1|0 0|0 1|1",
        "11 G A AA=G 0|0 0|1 0|0",
        "12 T C AA=T 0|0 0|0 1|1",
    ),
}
SPELLINGS = {
    **{name: (text, {"ancestor": "anc"}) for name, text in WITH_ANCESTOR.items()},
    **{name: (text, {}) for name, text in ROOTED.items()},
}
