#!/bin/sh
# Writes every stored table again, into the folder that holds this script.
set -e
cd "$(dirname "$0")"

exactgt table genetrees --size 2:3 --max-sites 3 --theta 0.1,0.5,1,1.5,2,2.5 --arithmetic rational -o genetrees_griffiths_1989.csv
exactgt table genetrees --size 2:6 --max-sites 5 --theta 0.5,1,2 --arithmetic rational -o genetrees_kingman.csv
exactgt table genetrees --size 2:6 --max-sites 4 --model beta:1,1.5 --theta 1,2 --arithmetic rational -o genetrees_beta.csv
exactgt table genetrees --size 2:6 --max-sites 4 --model dirac:0.5 --theta 1,2 --arithmetic rational -o genetrees_dirac.csv
exactgt table genetrees --size 2:7 --max-sites 4 --model kingman,beta:1.5,dirac:0.5 --theta 1,2 --unrooted --arithmetic rational -o genetrees_unrooted.csv
exactgt table genetrees --size 2:4 --max-sites 3 --arithmetic symbolic -o genetrees_kingman_formulas.md
exactgt table partitions --size 2:10 --model kingman,beta:1,1.5,dirac:0.5 --theta 0.5,1,2,5 --arithmetic rational -o partitions.csv
exactgt table finite-alleles --size 2:8 --matrix '0 1 | 1 0' --model kingman,beta:1.5,dirac:0.5 --theta 0.5,1,2 --arithmetic rational -o finite_alleles_two.json
exactgt table finite-alleles --size 2:5 --matrix '0 1/4 1/2 1/4 | 1/4 0 1/4 1/2 | 1/2 1/4 0 1/4 | 1/4 1/2 1/4 0' --model kingman,beta:1.5,dirac:0.5 --theta 0.5,2 --arithmetic rational -o finite_alleles_kimura.csv
exactgt table green --size 2:20 --model kingman,beta:1,1.25,1.5,1.75,dirac:0.1,0.5 --arithmetic rational -o green.csv
exactgt table spectra --size 2:20 --model kingman,beta:1,1.25,1.5,1.75,dirac:0.1,0.5 --theta 1 --arithmetic rational -o spectra.csv
exactgt table glass --species-tree '((A:0.2,B:0.2):0.1,C:0.3);' --species-tree '((A:4,B:4):0.1,C:4.1);' --alleles 1:3 --loci 1,2,3,5,10 --arithmetic mp --digits 20 -o glass_three_species.csv
exactgt table glass --species-tree '(((A:1,B:1):0.1,C:1.1):0.1,D:1.2);' --species-tree '((A:1,B:1):0.15,(C:1.05,D:1.05):0.1);' --loci 1:10 --arithmetic mp --digits 20 -o glass_four_species.csv
